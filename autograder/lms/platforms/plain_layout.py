"""Finding the students' directories and files in a tree that a person arranged."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from autograder.lms.download import PathParts
from autograder.lms.download_context import DownloadContext
from autograder.lms.names import join_words, normalize_name
from autograder.lms.platforms.labels import (
    extract_label,
    is_generic_label,
    is_section_label,
    remove_file_suffix,
)
from autograder.lms.student_registry import StudentRegistry


class NodeKind(Enum):
    """What a directory or file stands for."""

    STUDENT = auto()
    SECTION = auto()  # a directory of students or of sections
    UNCERTAIN = auto()


@dataclass(eq=False)
class Node:
    """A notebook, or a directory or zip that contains one."""

    parts: PathParts
    children: dict[str, Node] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The last component of the path."""
        return self.parts[-1] if self.parts else ""


def find_owner_paths(
    notebooks: list[PathParts], context: DownloadContext
) -> dict[PathParts, NodeKind]:
    """Return the outermost paths that are not sections. Each of `notebooks` is under one."""
    root = Node(())
    for parts in notebooks:
        node = root
        for depth, part in enumerate(parts, 1):
            node = node.children.setdefault(part, Node(parts[:depth]))
    return dict(_Layout(context).iter_owners(root))


class _Layout:
    def __init__(self, context: DownloadContext) -> None:
        self._context = context
        self._roster_context = replace(context, registry=StudentRegistry({}))

    def iter_owners(self, section: Node) -> Iterator[tuple[PathParts, NodeKind]]:
        nodes = list(section.children.values())
        kinds = [self._classify_by_names(node, has_siblings=len(nodes) > 1) for node in nodes]
        undecided = [node for node, kind in zip(nodes, kinds, strict=True) if kind is None]
        has_student_directory = any(
            kind is NodeKind.STUDENT and node.children
            for node, kind in zip(nodes, kinds, strict=True)
        )
        by_shape = self._classify_by_shape(undecided, has_student_directory, len(nodes))
        for node, kind in zip(nodes, kinds, strict=True):
            if (kind := kind or by_shape[node.name]) is NodeKind.SECTION:
                yield from self.iter_owners(node)
            else:
                yield node.parts, kind

    def _classify_by_names(self, node: Node, has_siblings: bool) -> NodeKind | None:
        if not node.children:
            return NodeKind.STUDENT
        is_section = self._is_section(node)
        # Without a roster, an earlier `collect` may have taken a section for a student.
        is_mistaken = self._context.roster and not self._is_listed(node)
        if self._is_known(node) and not (
            (is_section or is_mistaken) and self._has_known_descendant(node)
        ):
            return NodeKind.STUDENT
        if is_section or (not has_siblings and self._is_wrapper(node)):
            return NodeKind.SECTION
        named = self._list_named_children(node)
        known = [
            c for c in node.children.values() if self._is_known(c) or self._has_known_descendant(c)
        ]
        if not any(not c.children and c not in named for c in node.children.values()):
            return NodeKind.SECTION if known else None if named else NodeKind.STUDENT
        # It has the lesson's notebook itself: a student's own, or a stray one in a section.
        if len(known) > 1:
            return NodeKind.SECTION
        is_crowded = len(named) > 2 or len([child for child in named if child.children]) > 1
        return NodeKind.UNCERTAIN if known or is_crowded else NodeKind.STUDENT

    def _classify_by_shape(
        self, nodes: list[Node], has_student_directory: bool, sibling_count: int
    ) -> dict[str, NodeKind]:
        """Decide for the directories whose children may be students, by what they all look like."""
        named = {node.name: self._list_named_children(node) for node in nodes}
        name_counts = Counter(child.name for children in named.values() for child in children)
        # Names such as "theory" and "practice" recur in each student's directory.
        is_recurring = {name: [name_counts[c.name] > 1 for c in named[name]] for name in named}
        crowded = [name for name in named if len(named[name]) > 1 and not all(is_recurring[name])]
        nested = [name for name in crowded if all(child.children for child in named[name])]
        kinds = dict.fromkeys(named, NodeKind.STUDENT)
        if sibling_count == 1 and (crowded or self._is_chain_to_section(nodes)):
            return dict.fromkeys(named, NodeKind.SECTION)
        if has_student_directory or 2 * len(crowded) < len(nodes):
            return kinds | dict.fromkeys(crowded, NodeKind.UNCERTAIN)
        if nested and not any(map(any, is_recurring.values())):
            return dict.fromkeys(named, NodeKind.SECTION)
        return dict.fromkeys(named, NodeKind.UNCERTAIN) if crowded else kinds

    def _is_chain_to_section(self, nodes: list[Node]) -> bool:
        """Whether the only directory encloses only another, which has several students."""
        for node in nodes:
            while len(node.children) == 1:
                [node] = node.children.values()
            return len(self._list_named_children(node)) == len(node.children) > 1
        return False

    def _is_wrapper(self, node: Node) -> bool:
        """Whether the only directory is named after the lesson or the download."""
        download_name = normalize_name(remove_file_suffix(self._context.download_name))
        is_named_as_download = normalize_name(remove_file_suffix(node.name)) == download_name
        has_several_levels = len(node.children) > 2 or all(
            c.children for c in node.children.values()
        )
        return is_generic_label(node.name, self._context) or (
            is_named_as_download and has_several_levels and bool(self._list_named_children(node))
        )

    def _is_section(self, node: Node) -> bool:
        return is_section_label(node.name) and bool(self._list_named_children(node))

    def _is_known(self, node: Node) -> bool:
        labels = {remove_file_suffix(node.name), extract_label(node.name, self._context)} - {""}
        return any(map(self._context.is_student_or_group, labels))

    def _is_listed(self, node: Node) -> bool:
        label = extract_label(node.name, self._context)
        return self._roster_context.is_student_or_group(label)

    def _has_known_descendant(self, node: Node) -> bool:
        children = node.children.values()
        return any(self._is_known(c) or self._has_known_descendant(c) for c in children)

    def _is_named(self, child: Node, parent: Node) -> bool:
        """Whether `child` may name someone other than `parent` does."""
        parent_label = join_words(extract_label(parent.name, self._context))
        has_parent_name = len(parent_label) > 2 and parent_label in join_words(child.name)
        is_generic = is_generic_label(child.name, self._context) and not self._is_section(child)
        return self._is_known(child) or not (is_generic or has_parent_name)

    def _list_named_children(self, node: Node) -> list[Node]:
        return [child for child in node.children.values() if self._is_named(child, node)]
