// The services for bindings to other languages.
#include "fusec/binding.h"

#include "compiler/api/call.h"
#include "compiler/api/tracer.h"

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
    return std::tie(op.opcode, op.kind, op.dtype, op.shape, op.numbers, op.correction);
  };
  if (--budget < 0 || a->block || b->block || a->op.opcode == api::Opcode::Argument ||
      meaning(*a) != meaning(*b))
    return false;
  if (api::Tracer *tracer = api::Tracer::current(); tracer && a->shifts != b->shifts) {
    tracer->offsets().freeze(a->shifts);
    tracer->offsets().freeze(b->shifts);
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

void set_job_runner(void (*runner)(std::function<void()> job)) { jobRunner = runner; }

void run_job(std::function<void()> job) {
  if (auto *runner = jobRunner.load())
    runner(std::move(job));
  else
    job();
}

bool views_same_array(const Array &a, const Array &b) {
  return a.handle().storage == b.handle().storage;
}

bool known_equal(const Array &a, const Array &b) {
  const api::Call call("known_equal", Location());
  const api::ValuePtr first = api::read(a);
  const api::ValuePtr second = api::read(b);
  const std::lock_guard lock(api::graphMutex());
  return api::sameExpression(*first, *second);
}

} // namespace fusec
