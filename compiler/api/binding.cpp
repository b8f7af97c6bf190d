// The services for bindings to other languages.
#include "fusec/binding.h"

#include "compiler/api/call.h"
#include "compiler/api/places.h"
#include "compiler/api/tracer.h"
#include "fusec/creation.h"

#include <chrono>

namespace fusec {
namespace {

/// Expressions that share parts are trees of exponential size, so the comparison gives up.
constexpr int kMaxComparisons = 512;

std::atomic<void (*)(std::function<void()>)> jobRunner = nullptr;

bool sameWithin(const api::Value *a, const api::Value *b, int &budget) {
  for (const api::Value **value : {&a, &b})
    while ((*value)->isAlias())
      *value = (*value)->operands[0].get();
  if (a == b)
    return true;
  auto meaning = [](const api::Value &value) {
    const compiler::Node &op = value.op;
    return std::tie(op.opcode, op.kind, op.dtype, op.shape, op.numbers, op.correction, op.body,
                    op.call);
  };
  if (--budget < 0 || a->block || b->block || a->op.opcode == api::Opcode::Argument ||
      meaning(*a) != meaning(*b))
    return false;
  if (api::Tracer *tracer = api::Tracer::current(); tracer && a->shifts != b->shifts) {
    tracer->freeze(a->shifts);
    tracer->freeze(b->shifts);
  }
  return std::equal(a->operands.begin(), a->operands.end(), b->operands.begin(), b->operands.end(),
                    [&](const api::ValuePtr &left, const api::ValuePtr &right) {
                      return sameWithin(left.get(), right.get(), budget);
                    });
}

} // namespace

bool api::sameExpression(const Value &a, const Value &b) {
  int budget = kMaxComparisons;
  return sameWithin(&a, &b, budget);
}

bool api::knownEqual(const ValuePtr &a, const ValuePtr &b) {
  const std::lock_guard lock(graphMutex());
  return sameExpression(*a, *b);
}

Array view_traced(const Array &x, std::span<const Index> indices) {
  const api::Call call("index", Location());
  std::vector<Index> fixed;
  for (const Index &index : indices) {
    const Array *position = index.array();
    if (position && (position->ndim() != 0 || !is_integer(position->dtype()) || !is_tracing()))
      return x(indices);
    fixed.push_back(position ? Index(copy(*position)) : index);
  }
  if (!api::hasArrays(fixed))
    return x(indices);
  auto places = std::make_shared<const api::Places>(x, fixed);
  Array view = places->read();
  view.handle().storage->origin = std::move(places);
  return view;
}

void set_job_runner(void (*runner)(std::function<void()> job)) { jobRunner = runner; }

void run_job(std::function<void()> job) {
  if (auto *runner = jobRunner.load())
    runner(std::move(job));
  else
    job();
}

void await_idle(const Stream &stream) {
  const auto patience = std::chrono::steady_clock::now() + std::chrono::milliseconds(5);
  while (!stream.is_idle())
    if (std::chrono::steady_clock::now() > patience)
      return run_job([stream] { stream.synchronize(); });
}

bool views_same_array(const Array &a, const Array &b) {
  return a.handle().storage == b.handle().storage;
}

} // namespace fusec
