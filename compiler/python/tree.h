// Nested tuples, lists and dicts, as jit takes and returns them. All else in one is a leaf.
#pragma once

#include "compiler/python/interpreter.h"

namespace fusec::python {

enum class Branch : uint8_t { None, Tuple, NamedTuple, List, Dict };

inline Branch branchOf(nb::handle object) {
  PyObject *raw = object.ptr();
  if (PyTuple_CheckExact(raw))
    return Branch::Tuple;
  if (PyList_CheckExact(raw))
    return Branch::List;
  if (PyDict_CheckExact(raw))
    return Branch::Dict;
  return PyTuple_Check(raw) && nb::hasattr(object, "_make") ? Branch::NamedTuple : Branch::None;
}

/// Raises RecursionError in a container that holds itself.
class Descent {
public:
  Descent() {
    if (Py_EnterRecursiveCall(" in the arguments or results of a jit function") != 0)
      throw nb::python_error();
  }
  ~Descent() { Py_LeaveRecursiveCall(); }
  Descent(const Descent &) = delete;
  Descent &operator=(const Descent &) = delete;
};

/// Calls `visitor.branch(kind, container)`, `visitor.name(key)` and `visitor.leaf(object)`.
template <class Visitor>
void visitTree(nb::handle tree, Visitor &visitor) {
  const Branch branch = branchOf(tree);
  if (branch == Branch::None)
    return visitor.leaf(tree);
  const Descent descent;
  visitor.branch(branch, tree);
  if (branch == Branch::Dict) {
    for (const auto [key, value] : nb::borrow<nb::dict>(tree)) {
      visitor.name(key);
      visitTree(value, visitor);
    }
  } else if (branch == Branch::List) {
    for (const nb::handle item : nb::borrow<nb::list>(tree))
      visitTree(item, visitor);
  } else {
    for (const nb::handle item : nb::borrow<nb::tuple>(tree))
      visitTree(item, visitor);
  }
}

/// New containers, with `change(leaf)` for each leaf, in the order of visitTree.
template <class Change>
nb::object mapTree(nb::handle tree, const Change &change) {
  const Branch branch = branchOf(tree);
  if (branch == Branch::None)
    return change(tree);
  const Descent descent;
  if (branch == Branch::Dict) {
    nb::dict mapped;
    for (const auto [key, value] : nb::borrow<nb::dict>(tree))
      mapped[key] = mapTree(value, change);
    return mapped;
  }
  nb::list items;
  for (const nb::handle item : tree)
    items.append(mapTree(item, change));
  if (branch == Branch::List)
    return items;
  return branch == Branch::Tuple ? nb::tuple(items) : tree.attr("_make")(items);
}

} // namespace fusec::python
