// The dispatch of fusec.jit: from Python's arguments to a Function's, and back from its results.
//
// An int is traced as a run-time value that also knows its number. If the traced code asks for that
// number, the int is pinned: from then on, each of its values selects a trace. An offset in a
// subscript is not pinned, for a trace knows which of its values it holds for.
#include "compiler/api/cache.h"
#include "compiler/api/few.h"
#include "compiler/python/objects.h"
#include "compiler/python/subscript.h"
#include "compiler/python/tree.h"
#include "fusec/evaluation.h"
#include "fusec/function.h"

#include <nanobind/stl/string.h>

#include <algorithm>

namespace fusec::python {
namespace {

using api::Cache;
using api::Key;

constexpr size_t kMaxSignatures = 1024;
/// How many traces are tried for offsets that are new.
constexpr size_t kMaxCandidates = 8;

/// What a leaf of the arguments or of the results is to a trace.
enum class Role : uint8_t { Constant, Array, ScalarArray, Float, Complex, Integer };

Role roleOf(const PyArray &given) { return given.scalar ? Role::ScalarArray : Role::Array; }

/// The arguments of one call, flattened.
struct Signature {
  /// `owner` is the Python object that is called. Without `tracesIntegers`, ints are constants.
  Signature(nb::handle owner, nb::handle positional, nb::handle named, bool tracesIntegers)
      : owner(owner), positional(positional), named(named), tracesIntegers(tracesIntegers) {
    const size_t expected = nb::len(positional) + 1;
    arguments.reserve(expected);
    roles.reserve(expected);
    visitTree(positional, *this);
    if (named.is_valid())
      visitTree(named, *this);
    // This keeps all numbers out of the kernels, so that the traces for other values share them.
    if (varies)
      arguments.emplace_back(Fixed{0});
  }

  void branch(Branch kind, nb::handle container) {
    key << '(' << kind << nb::len(container);
    if (kind == Branch::NamedTuple)
      name(container.type());
  }

  void name(nb::handle constant) { key << identify(constant); }

  void leaf(nb::handle object) {
    if (const PyArray *given = asPyArray(object))
      return addArray(given->array, roleOf(*given));
    const std::optional<Scalar> number = asNumber(object);
    if (number && number->dtype() == DType::Float64)
      return add(Role::Float, *number);
    if (number && is_complex(number->dtype()))
      return add(Role::Complex, *number);
    if (number && number->dtype() == DType::Int64 && tracesIntegers) {
      integers.push_back(number->as<int64_t>());
      varies = true;
      return add(Role::Integer, *number);
    }
    if (nb::isinstance<Spec>(object)) {
      const auto &spec = nb::cast<const Spec &>(object);
      add(Role::Array, spec);
      key << 'S' << spec.dtype << spec.shape;
      return;
    }
    const nb::object meaning = owner.attr("_interpret")(object);
    if (const PyArray *converted = asPyArray(meaning))
      return addArray(converted->array, roleOf(*converted));
    roles.push_back(Role::Constant);
    key << Role::Constant << nb::cast<int64_t>(meaning);
    varies |= tracesIntegers && !object.is_none() && !PyBool_Check(object.ptr()) &&
              !PyUnicode_Check(object.ptr());
  }

  nb::handle owner;
  nb::handle positional;
  /// Null if there are none.
  nb::handle named;
  bool tracesIntegers;
  /// All that selects a trace, but for the pinned ints.
  Key key;
  /// One for each leaf.
  api::Few<Role> roles;
  /// One for each leaf that is not a constant.
  api::Few<Argument> arguments;
  api::Few<int64_t> integers;
  /// Whether an argument may select a new trace at every call.
  bool varies = false;

private:
  [[nodiscard]] int64_t identify(nb::handle constant) const {
    return nb::cast<int64_t>(owner.attr("_identify")(constant));
  }

  void add(Role role, const auto &argument) {
    roles.push_back(role);
    arguments.emplace_back(argument);
    key << role;
  }

  void addArray(const Array &array, Role role) {
    awaitShape(array);
    add(role, array);
    key << 'A' << &array.device().backend() << array.dtype() << array.shape();
  }
};

/// What a trace returned, with holes for its arrays.
struct Results {
  nb::object skeleton;
  std::vector<Role> roles;

  [[nodiscard]] nb::object fill(const std::vector<Array> &arrays) const {
    auto role = roles.begin();
    auto array = arrays.begin();
    return mapTree(skeleton, [&](nb::handle leaf) {
      const Role current = *role++;
      if (current == Role::Constant)
        return nb::borrow(leaf);
      if (array == arrays.end())
        refuse(Misuse::Cause::Value,
               "jit: two traces for the same arguments gave different numbers "
               "of results. Pass what they depend on as an argument.");
      // Arithmetic on Python's numbers gives Python's numbers.
      const Array &result = *array++;
      return result.is_weak() ? wrapNumber(result.item())
                              : wrap(result, current == Role::ScalarArray);
    });
  }
};

/// One run of the Python function on the arrays that a Function gives its body.
struct Run {
  Run(const Signature &signature, std::span<const Argument> given) {
    const nb::object tracedNumber = fromPackage("fusec._traced", "TracedNumber");
    auto role = signature.roles.begin();
    auto argument = given.begin();
    size_t integer = 0;
    auto standIn = [&](nb::handle leaf) {
      const Role current = *role++;
      if (current == Role::Constant)
        return nb::borrow(leaf);
      nb::object array = wrap(std::get<Array>(*argument++), current != Role::Array);
      if (current != Role::Integer)
        return array;
      return tracedNumber(leaf, array, nb::make_tuple(integer++), pinned, offsets);
    };
    const nb::object positional = mapTree(signature.positional, standIn);
    const nb::object named =
        signature.named.is_valid() ? mapTree(signature.named, standIn) : nb::dict();
    const nb::object returned = signature.owner.attr("_trace")(positional, named);

    results.skeleton = mapTree(returned, [&](nb::handle leaf) -> nb::object {
      nb::object value = leaf.type().is(tracedNumber) ? leaf.attr("array") : nb::borrow(leaf);
      const PyArray *result = asPyArray(value);
      results.roles.push_back(result ? roleOf(*result) : Role::Constant);
      if (!result)
        return value;
      arrays.push_back(result->array);
      return nb::none();
    });
  }

  /// The positions, among the ints, of those whose numbers it asked for.
  nb::set pinned;
  /// The same, of those that it used in subscripts.
  nb::set offsets;
  Results results;
  std::vector<Array> arrays;
};

/// The base of the package's Jit class. The GIL guards all of it.
class Dispatcher {
public:
  explicit Dispatcher(std::string name) : name_(std::move(name)) {}

  nb::object call(const Signature &signature) {
    const auto family =
        families_.get(signature.key, [] { return std::make_shared<const Family>(); });
    std::shared_ptr<const Variant> variant = family->find(signature);
    // Finding the line takes a tenth of a repeated call, in which hardly anything can fail.
    std::optional<UserLine> line;
    if (!variant) {
      variant = std::make_shared<const Variant>(Variant{Function(name_, Location())});
      line.emplace();
    }
    // A function that cannot be traced runs at each call, and its constants may differ each time.
    std::shared_ptr<const Results> results;
    auto trace = [&](std::span<const Argument> given) {
      const WithGil held;
      Run run(signature, given);
      variant->results = results = std::make_shared<Results>(std::move(run.results));
      family->keep(variant, signature.integers, run);
      return std::move(run.arrays);
    };
    const std::vector<Array> arrays = [&] {
      const WithoutGil released;
      return variant->function.call(std::ref(trace), signature.arguments);
    }();
    if (!results)
      results = variant->results;
    return results->fill(arrays);
  }

  /// Calls `use(function, body)` for a Function that nothing else will see.
  template <class Use>
  auto inspect(const Signature &signature, Use use) const {
    return compute([&] {
      return use(Function(name_, Location()), [&](std::span<const Argument> given) {
        const WithGil held;
        return Run(signature, given).arrays;
      });
    });
  }

private:
  struct Variant {
    Function function;
    mutable std::shared_ptr<const Results> results;
  };

  using VariantPtr = std::shared_ptr<const Variant>;

  /// The traces of calls that differ only in their ints.
  class Family {
  public:
    [[nodiscard]] VariantPtr find(const Signature &signature) const {
      if (pinned_.empty() && offsets_.empty())
        return unpinned_;
      const auto candidates = byPinned_.find(pinnedKey(signature.integers));
      if (!candidates)
        return nullptr;
      VariantPtr found = byValue_.find(valueKey(signature.integers));
      for (size_t i = 0; !found && i < candidates->list.size(); ++i)
        if (candidates->list[i]->function.has_trace(signature.arguments))
          found = candidates->list[i];
      if (found)
        candidates->promote(found);
      return found;
    }

    void keep(const VariantPtr &variant, std::span<const int64_t> integers, const Run &run) const {
      include(pinned_, run.pinned);
      include(offsets_, run.offsets);
      if (pinned_.empty() && offsets_.empty()) {
        unpinned_ = variant;
        return;
      }
      byValue_.put(valueKey(integers), variant);
      byPinned_.get(pinnedKey(integers), [] { return std::make_shared<const Candidates>(); })
          ->promote(variant);
    }

  private:
    /// The variants for the same pinned ints, the last used first. Their slices differ in length.
    struct Candidates {
      void promote(const VariantPtr &variant) const {
        std::erase(list, variant);
        list.insert(list.begin(), variant);
        if (list.size() > kMaxCandidates)
          list.pop_back();
      }

      mutable std::vector<VariantPtr> list;
    };

    static void include(std::vector<size_t> &positions, const nb::set &more) {
      for (const nb::handle position : more)
        if (const auto index = nb::cast<size_t>(position); !std::ranges::count(positions, index))
          positions.push_back(index);
    }

    /// Pinning another int changes the keys, so the older entries are never found again.
    [[nodiscard]] Key pinnedKey(std::span<const int64_t> integers) const {
      Key key;
      key << static_cast<uint32_t>(pinned_.size());
      for (const size_t position : pinned_)
        key << integers[position];
      return key;
    }

    [[nodiscard]] Key valueKey(std::span<const int64_t> integers) const {
      Key key = pinnedKey(integers);
      for (const size_t position : offsets_)
        key << integers[position];
      return key;
    }

    mutable std::vector<size_t> pinned_;
    mutable std::vector<size_t> offsets_;
    mutable VariantPtr unpinned_;
    mutable Cache<Candidates> byPinned_{kMaxSignatures};
    /// By the pinned ints and the offsets that each was traced for.
    mutable Cache<Variant> byValue_{kMaxSignatures};
  };

  std::string name_;
  Cache<Family> families_{kMaxSignatures};
};

PyObject *callDispatcher(PyObject *self, PyObject *positional, PyObject *named) noexcept {
  try {
    // Inside another trace, the function is part of that one.
    if (is_tracing() || !nb::inst_ready(self))
      return PyObject_Call(nb::getattr(self, "_function").ptr(), positional, named);
    const Signature signature(self, positional, named, /*tracesIntegers=*/true);
    return nb::inst_ptr<Dispatcher>(self)->call(signature).release().ptr();
  } catch (const std::exception &) {
    raiseInPython();
    return nullptr;
  }
}

} // namespace

void bindJit(nb::module_ &module) {
  static const PyType_Slot kSlots[] = {{Py_tp_call, reinterpret_cast<void *>(callDispatcher)}, {}};
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(kSlots))
      .def(nb::init<std::string>())
      .def("_explain",
           [](const Dispatcher &self, const nb::tuple &positional, const nb::dict &named,
              bool measure) {
             const nb::object owner = nb::find(self);
             const Signature signature(owner, positional, named, /*tracesIntegers=*/true);
             return wrapExplanation(
                 self.inspect(signature, [&](const Function &function, const auto &body) {
                   return function.explain(body, signature.arguments, measure);
                 }));
           })
      .def("_compile", [](const Dispatcher &self, const nb::tuple &positional,
                          const nb::dict &named, const std::string &target) {
        const nb::object owner = nb::find(self);
        const Signature signature(owner, positional, named, /*tracesIntegers=*/false);
        return self.inspect(signature, [&](const Function &function, const auto &body) {
          return function.compile(body, signature.arguments, target);
        });
      });
}

} // namespace fusec::python
