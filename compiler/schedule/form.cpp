// A form's identity and its name.

#include "compiler/schedule/form.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace fusec::compiler {
namespace {

class Fingerprint {
public:
  template <class... Ts>
  void addAll(const Ts &...values) {
    (add(values), ...);
  }

  bool withLines = false;
  std::string bytes;

private:
  template <class T>
    requires std::is_scalar_v<T>
  void add(T value) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  }

  template <class T>
  void add(const std::optional<T> &value) {
    add(value.has_value());
    if (value)
      add(*value);
  }

  template <class Range>
    requires requires(Range range) { range.begin(); }
  void add(const Range &range) {
    add(range.size());
    for (const auto &element : range)
      add(element);
  }

  void add(const SortForm &sort) { add(fingerprint(sort)); }

  void add(const Operation &op) {
    const auto &[a, b, c, d, e, f, line] = op;
    addAll(a, b, c, d, e, f);
    if (withLines && line)
      addAll(line.getFilename().getValue(), line.getLine());
  }

// A structured binding must name every member, so one that is added and forgotten here does not
// compile.
#define FUSEC_MEMBERS(Type, ...)                                                                   \
  void add(const Type &value) {                                                                    \
    const auto &[__VA_ARGS__] = value;                                                             \
    addAll(__VA_ARGS__);                                                                           \
  }
  FUSEC_MEMBERS(Number, a, b)
  FUSEC_MEMBERS(Divisor, a, b, c)
  FUSEC_MEMBERS(SumTerm, a, b, c)
  FUSEC_MEMBERS(Sum, a, b)
  FUSEC_MEMBERS(Affine, a, b)
  FUSEC_MEMBERS(DigitForm, a, b, c, d)
  FUSEC_MEMBERS(Guard, a, b)
  FUSEC_MEMBERS(StreamForm, a, b, c, d, e, f, g)
  FUSEC_MEMBERS(Tap, a, b)
  FUSEC_MEMBERS(BinsForm, a, b, c, d)
  FUSEC_MEMBERS(NodeForm, a, b, c, d, e, f, g, h, i)
  FUSEC_MEMBERS(AxisForm, a, b, c, d, e, f, g)
  FUSEC_MEMBERS(Sweep, a, b, c)
  FUSEC_MEMBERS(Sweeps, a, b, c)
  FUSEC_MEMBERS(PeelForm, a, b)
  FUSEC_MEMBERS(StripForm, a, b, c)
  FUSEC_MEMBERS(LookBackForm, a, b, c, d, e)
  FUSEC_MEMBERS(fuse::ScalarStep, a, b, c, d)
  FUSEC_MEMBERS(fuse::ScalarFunction, a, b, c)
  FUSEC_MEMBERS(stencil::Queue, a, b, c, d)
  FUSEC_MEMBERS(stencil::NodeFlow, a, b, c, d)
  FUSEC_MEMBERS(stencil::Flow, a, b, c, d, e)
  FUSEC_MEMBERS(stencil::Tile, a, b, c, d, e, f, g)
  FUSEC_MEMBERS(stencil::Ring, a, b, c, d, e, f)
  FUSEC_MEMBERS(stencil::Plane, a, b, c, d)
  FUSEC_MEMBERS(stencil::SharedLayout, a, b, c, d, e, f)
  FUSEC_MEMBERS(stencil::Formula, a, b, c)
  FUSEC_MEMBERS(stencil::Span, a, b, c)
  FUSEC_MEMBERS(stencil::SizedNode, a, b, c, d, e, f, g)
  FUSEC_MEMBERS(stencil::Zone, a, b)
  FUSEC_MEMBERS(stencil::StencilForm, a, b, c, d, e, f, g, h, i, j, k, l, m)
  FUSEC_MEMBERS(Form, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z,
                aa, bb, cc, dd)
#undef FUSEC_MEMBERS
};

} // namespace

std::string fingerprint(const Form &form, bool withLines) {
  Fingerprint print;
  print.withLines = withLines;
  print.addAll(form);
  return std::move(print.bytes);
}

std::string nameOf(const Form &form) {
  constexpr size_t kMaxWords = 6;
  if (!form.parts.empty())
    return "bundle_" + nameOf(form.parts.front());
  llvm::SetVector<llvm::StringRef> words;
  if (form.stencil)
    words.insert("stencil");
  for (const NodeForm &node : form.nodes) {
    if (node.op.kind == NodeKind::Map)
      words.insert(fuse::name(node.op.mapKind()));
    if (node.op.kind == NodeKind::Reduce)
      words.insert(fuse::name(node.op.reduceKind()));
    if (node.op.kind == NodeKind::Scan || node.op.kind == NodeKind::Sort)
      words.insert(node.op.kind == NodeKind::Scan ? "scan" : "sort");
    if (node.op.kind == NodeKind::Philox)
      words.insert("philox");
    if (node.op.looksUp())
      words.insert(node.op.scatters() ? "scatter" : "gather");
  }
  return words.empty() ? "copy" : llvm::join(words.getArrayRef().take_front(kMaxWords), "_");
}

} // namespace fusec::compiler
