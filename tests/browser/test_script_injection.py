"""Whatever a student writes is escaped in the feedback, the report and the formgrader."""

import base64
import json
import re
from pathlib import Path

import pytest

from autograder.authoring.solutions import fill_notebook
from support.jupyter import start_jupyter_server
from support.notebooks import find_cell, insert_cells, make_code_cell, make_markdown_cell

# Each payload either logs "canary" or has it in a URL, which is always relative.
SCRIPT = "console.log('canary')"
SVG = f'<svg xmlns="http://www.w3.org/2000/svg" onload="{SCRIPT}"><image href="canary"/></svg>'
NAME = f'"><img src=canary onerror={SCRIPT}> $canary$'  # a file name cannot contain a slash
PAYLOADS = "\n\n".join(
    [
        f"<script>{SCRIPT}</script>",
        NAME,
        SVG,
        f"</pre></code></div></textarea>--><script>{SCRIPT}</script>",
        '<iframe src="canary"></iframe><style>@import "canary";</style>',
        f'<a href="javascript:{SCRIPT}">a</a> [b](javascript:{SCRIPT}) <javascript:{SCRIPT}>',
        f"[c](java&#115;cript:{SCRIPT}) [d](/canary) [e][ref]\n\n[ref]: javascript:{SCRIPT}",
        "![f](canary.png) ![g][image] ![h](attachment:canary)\n\n[image]:\n  canary.png",
        f'<img src="attachment:canary" onerror="{SCRIPT}"> <img data-url="canary" alt="o">',
        f"```mermaid\ngraph TD; a[{NAME}]\n```",
        f"```{NAME}\n```",
        f"$\\href{{javascript:{SCRIPT}}}{{i}}$ $$\\style{{background:url(canary)}}{{j}}$$",
        "\\\\(\\require{canary}\\\\) &#36;&#92;href{canary}{k}&#36; $\\hre**f{canary}{l}$",
        "\\begin{equation}\\bbox[background:url(canary)]{m}\\end{equation}",
        f'$\\text{{</mtext></math><a href="/canary">n</a><img src=canary onerror={SCRIPT}>}}$',
        "<math><mtext><table><mglyph><style><!--</style>"
        f'<img title="--><img src onerror={SCRIPT}>">',
    ]
)
# Finds injected handlers, links and elements, and text that MathJax may typeset.
FIND_INJECTIONS = """() => {
  const found = new Set();
  for (const element of document.querySelectorAll("*")) {
    for (const {name, value} of element.attributes) {
      if (/^on/.test(name) && value.includes("canary")) found.add("handler");
      if (name == "href" && /^(javascript:|.?canary)/.test(value)) found.add("link");
    }
    const ownText = [...element.childNodes].filter(n => n.nodeType == 3).map(n => n.data).join("");
    if (!ownText.includes("canary")) continue;
    if (element.matches("script[type^='math/']")) found.add("math");
    else if (element.closest("script, style, svg, .mermaid")) found.add("element");
    else if (window.submission_id && !element.closest("pre, code, .tex2jax_ignore"))
      found.add("math");
  }
  return [...found];
}"""
MATHJAX = Path("/usr/share/javascript/mathjax")  # Debian's libjs-mathjax


@pytest.fixture(scope="module")
def injected_class(pristine_toy, tmp_path_factory):
    toy = pristine_toy.copy(tmp_path_factory.mktemp("injection") / "class")
    answers = {
        "layer": f"def layer(x, W):\n    print({PAYLOADS!r})\n    return x  # {NAME}",
        "layer_backward": f"def layer_backward(*_):\n    raise ValueError({NAME + PAYLOADS!r})",
        "running_total": f"def running_total(xs):\n    return type({NAME!r}, (), {{}})()",
    }
    notebook = fill_notebook(
        toy.read_blank_notebook(), answers, written=f"My answer.\n\n{PAYLOADS}"
    )
    data = {"text/html": PAYLOADS, "text/markdown": PAYLOADS, "text/latex": PAYLOADS}
    data |= {"image/svg+xml": SVG, "application/javascript": SCRIPT, "image/jpeg": NAME}
    data["image/png"] = base64.b64encode(SVG.encode()).decode()
    outputs = [
        {"output_type": "display_data", "metadata": {"filenames": {"image/png": "canary"}}},
        {"output_type": "stream", "name": "stdout", "text": PAYLOADS},
        {"output_type": "error", "ename": NAME, "evalue": PAYLOADS, "traceback": [PAYLOADS]},
    ]
    outputs[0]["data"] = data
    added = [
        make_markdown_cell(f"Added.\n\n{PAYLOADS}"),
        make_markdown_cell(PAYLOADS * 30),
        make_markdown_cell(PAYLOADS) | {"cell_type": "raw"},
    ]
    added[0]["attachments"] = {"canary": {"image/svg+xml": data["image/png"]}}
    find_cell(notebook, "why")["attachments"] = added[0]["attachments"] | {
        NAME: {NAME: data["image/png"]}
    }
    insert_cells(
        notebook,
        "layer-answer",
        *added,
        make_code_cell(PAYLOADS),
        make_code_cell(f"raise OSError({NAME!r})"),
    )
    for cell in notebook["cells"]:
        if "tags" in cell["metadata"] or cell["source"] == ["## Recap"]:
            cell["source"] = [*cell["source"], "\n\n", PAYLOADS]
        if cell["cell_type"] == "code":
            cell["outputs"] = outputs
    toy.submit(NAME, notebook, name=f"{NAME}.ipynb")
    toy.submit(NAME, toy.make_solved_notebook(), name=f"other {NAME}.ipynb")
    toy.submit("named", b"{", name=f"{NAME}.ipynb")
    toy.run_cli("grade", status=1)
    with toy.open_gradebook() as gradebook:
        gradebook.update_or_create_student("named", first_name=NAME, last_name=NAME)
    toy.set_comment(NAME, "why", f"My comment.\n{PAYLOADS}")
    toy.run_cli("return", "toy")
    toy.run_cli("report")
    return toy


@pytest.fixture
def find_injections(page):
    """A function that opens a URL, and returns the kinds of injection that took effect."""
    injections = set()
    page.on("console", lambda message: message.text == "canary" and injections.add("script"))
    page.on("request", lambda r: re.search(r"/canary[.\w]*$", r.url) and injections.add("load"))

    def serve_mathjax(route):
        name = route.request.url.partition("?")[0].partition("/2.7.7/")[2]
        if name == "latest.js":
            url = route.request.url.replace(name, "MathJax.js")
            route.fulfill(body=f"document.write('<script src=\"{url}\"></script>')")
        elif (MATHJAX / name).is_file():
            route.fulfill(path=MATHJAX / name)
        else:
            route.abort()

    if MATHJAX.is_dir():  # replaces the CDN copy that the formgrader requests
        page.route("**/mathjax/2.7.7/**", serve_mathjax)

    def find_injections(url):
        injections.clear()
        page.goto(url, wait_until="networkidle")
        page.evaluate("new Promise(done => window.MathJax ? MathJax.Hub.Queue(done) : done())")
        return injections | set(page.evaluate(FIND_INJECTIONS))

    return find_injections


def test_feedback_and_the_report_escape_payloads(injected_class, page, find_injections, tmp_path):
    def write_without_csp(html):
        (tmp_path / "page.html").write_text(re.sub("<meta http-equiv.*?>", "", html), "utf-8")
        return (tmp_path / "page.html").as_uri()

    report = (injected_class.root / "reports" / "class.html").read_text("utf-8")
    for html in (report, injected_class.read_feedback("named"), injected_class.read_feedback(NAME)):
        assert find_injections(write_without_csp(html)) == set()
        assert NAME in page.inner_text("body")
    body_text = page.inner_text("body")
    assert all(part in body_text for part in ("My answer.", "printed", "ValueError", "OSError"))
    assert "My comment." in page.inner_text(".comment")

    # The control: unescaped payloads take effect, and the content security policy blocks scripts.
    unescaped = report.replace("<body>", f"<body>{PAYLOADS}")
    injections = find_injections(write_without_csp(unescaped))
    assert injections >= {"script", "load", "handler", "link", "element"}
    (tmp_path / "page.html").write_text(unescaped, "utf-8")
    assert "script" not in find_injections((tmp_path / "page.html").as_uri())


def test_the_formgrader_escapes_payloads(injected_class, page, find_injections):
    with injected_class.open_gradebook() as gradebook:
        ids = {s.student.id: s.id for s in gradebook.notebook_submissions("toy", "toy")}
    with start_jupyter_server(injected_class.root) as url:
        for listing in ("manage_submissions/toy", "gradebook/toy/toy", "manage_students"):
            assert find_injections(f"{url}/formgrader/{listing}") == set()
            assert NAME in page.text_content("body")
        for student in ("named", NAME):
            assert find_injections(f"{url}/formgrader/submissions/{ids[student]}/") == set()
            assert NAME in page.text_content(".name-shown")
        body_text = page.inner_text("body")
        assert all(
            part in body_text for part in ("My answer.", "Added.", "printed", "ValueError", NAME)
        )

        # The control: the same text, as stock nbgrader would leave it.
        path = injected_class.root / "autograded" / "named" / "toy" / "toy.ipynb"
        notebook = json.loads(path.read_bytes())
        notebook["cells"][0]["source"] = PAYLOADS.replace("attachment:", "")
        path.write_text(json.dumps(notebook))
        injections = find_injections(f"{url}/formgrader/submissions/{ids['named']}/")
        assert injections == {"script", "load", "handler", "link", "element", "math"}
