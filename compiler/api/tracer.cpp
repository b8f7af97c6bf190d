// Placeholders for a traced function's arguments and for the arrays that it captures.
#include "compiler/api/tracer.h"

#include "compiler/api/call.h"
#include "dialects/fuse/shape_rules.h"

#include <algorithm>

namespace fusec::api {
namespace {

std::atomic<uint64_t> tracerCount = 0;
thread_local Tracer *innermost = nullptr;

void refuseCaptureInCombiner() {
  if (innermost && innermost->mode() == Tracer::Mode::Combiner)
    fail("the function of a scan uses an array, or an argument of a jit function, from outside. "
         "Add it to the arrays that are scanned, and return it unchanged.");
}

} // namespace

Tracer::Tracer(Mode mode)
    : id_(++tracerCount), mode_(mode), outer_(std::exchange(innermost, this)) {}

Tracer::~Tracer() { innermost = outer_; }

Tracer::Suspension::Suspension() : suspended_(std::exchange(innermost, nullptr)) {}
Tracer::Suspension::~Suspension() { innermost = suspended_; }

Tracer *Tracer::current() { return innermost; }

Tracer::Input Tracer::makeInput(DType dtype, const Shape &shape, Device device, bool weak,
                                bool onHost) const {
  ValuePtr placeholder = makeValue({.dtype = dtype, .shape = shape}, {}, onHost);
  const Storage::Traits traits = {.weak = weak, .trace = id_};
  return {std::make_shared<Storage>(placeholder, device, traits), placeholder};
}

Storage &Tracer::capture(const StoragePtr &outside, bool literal) {
  refuseCaptureInCombiner();
  if (mode_ == Mode::Standalone)
    fail("the function uses an array of shape {} that is not an argument, and a Program holds no "
         "data. Pass it as an argument.",
         fuse::shapeText(outside->shape));
  for (const Capture &known : captures_)
    if (known.outside == outside)
      return *known.input.storage;
  const Input input =
      makeInput(outside->dtype, outside->shape, outside->device, outside->traits.weak, false);
  captures_.push_back({outside, input, literal});
  return *input.storage;
}

std::vector<ValuePtr> Tracer::draw(const std::shared_ptr<Draws> &source, Device device) {
  if (mode_ == Mode::Standalone)
    fail("a Program keeps no count of draws, so it would give the same numbers at every run. Give "
         "this draw a seed, which may be an argument.");
  auto drawn = std::ranges::find(drawn_, source, &Drawn::source);
  if (drawn == drawn_.end()) {
    auto number = [&] { return makeInput(DType::UInt64, {}, device, true, true); };
    drawn = drawn_.insert(drawn, {source, number(), number()});
  }
  return {
      drawn->seed.placeholder,
      makeMap(fuse::MapKind::Add, {}, {drawn->first.placeholder, makeConstant(drawn->count++)})};
}

void failEscaped() {
  refuseCaptureInCombiner();
  fail("this array was made while jit traced a function, and has no elements outside that trace. "
       "Return it from the function, or write it to an array with at().");
}

void requireDataForSize() {
  Tracer *tracer = Tracer::current();
  if (!tracer)
    return;
  try {
    fail("a size here depends on the data, so the function has no single program: it can be "
         "called, and then runs as plain lazy code, but it cannot be compiled or explained. Keep "
         "to elementwise functions and reductions of x[mask], or return it; give bincount a "
         "length.");
  } catch (const Misuse &error) {
    tracer->abandon(error.what());
    throw;
  }
}

void requireConcrete(const Array &x) {
  if (Tracer::current())
    fail("an array's elements are not known while jit traces a function. Compute with fusec's "
         "functions and choose with where(), "
         "or return the array and read it after the call. To branch on a number that is an "
         "argument, give it a number type in C++, or name it in static_argnames in Python.");
  if (x.handle().storage->traits.trace != 0)
    failEscaped();
}

} // namespace fusec::api

bool fusec::is_tracing() { return api::Tracer::current() != nullptr; }
