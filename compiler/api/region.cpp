// A region's graphs take its parameters, and then all that any of them captures.
#include "compiler/api/region.h"

#include "compiler/api/flush.h"
#include "compiler/api/sharded/replay.h"

#include <unordered_map>

namespace fusec::api {
namespace {

std::vector<ValuePtr> membersOf(compiler::Node op, std::vector<ValuePtr> operands,
                                std::span<const ValuePtr> models) {
  const ValuePtr whole = makeValue(std::move(op), std::move(operands));
  std::vector<ValuePtr> members;
  for (const ValuePtr &model : models)
    members.push_back(makeValue({.opcode = Opcode::Member,
                                 .dtype = model->dtype(),
                                 .shape = model->shape(),
                                 .numbers = {std::ssize(members)}},
                                {whole}));
  return members;
}

} // namespace

Tracer::Input Region::carry(ValuePtr first) {
  Tracer::Input input = tracer_->makeInput(first->dtype(), first->shape(), device_, false, false);
  carry(input, std::move(first));
  return input;
}

void Region::carry(const Tracer::Input &input, ValuePtr first) {
  parameters_.push_back(input.placeholder);
  if (first)
    operands_.push_back(std::move(first));
}

std::vector<ValuePtr> Region::lower(compiler::Node &op,
                                    std::span<const std::vector<ValuePtr>> blocks) {
  // A block shares its host scalars with the graph around it, which may be the lazy one.
  const std::lock_guard lock(graphMutex());
  std::vector<ValuePtr> arguments = parameters_;
  auto lowerWith = [&](std::span<const std::vector<ValuePtr>> some) {
    Walk walk;
    for (const ValuePtr &argument : arguments)
      walk.add(argument);
    for (const std::vector<ValuePtr> &values : some)
      for (const ValuePtr &value : values)
        walk.add(value);
    return walk.lower();
  };
  if (blocks.size() > 1)
    arguments = lowerWith(blocks).arguments;
  for (size_t number = 0; number < blocks.size(); ++number) {
    Walk::Lowered lowered = lowerWith(blocks.subspan(number, 1));
    for (const ValuePtr &value : blocks[number])
      lowered.graph.outputs.push_back({lowered.nodes[value->position]});
    // A call of a jit function moves only the slices of its own graph.
    for (const auto &[node, shift] : lowered.shifts)
      tracer_->freeze({&shift, 1});
    (number == 0 ? op.body : op.otherwise) =
        std::make_shared<compiler::Graph>(std::move(lowered.graph));
    arguments = std::move(lowered.arguments);
  }
  return {arguments.begin() + std::ssize(parameters_), arguments.end()};
}

std::vector<Array> Region::close(compiler::Node op, std::span<const std::vector<ValuePtr>> blocks,
                                 uint64_t turns, ValuePtr predicate) {
  const std::vector<ValuePtr> captured = lower(op, blocks);
  // What each is outside. A region that does not carry its turn has only one.
  std::unordered_map<ValuePtr, ValuePtr> meanings{{turn().placeholder, makeConstant(int64_t{0})}};
  for (const Tracer::Capture &capture : tracer_->captures())
    meanings[capture.input.placeholder] = capture.value;
  const std::vector<Tracer::Drawn> draws = tracer_->drawn();
  tracer_.reset();
  for (const Tracer::Drawn &drawn : draws) {
    const std::vector<ValuePtr> key = takeDraws(drawn.source, device_, drawn.count * turns);
    meanings[drawn.seed.placeholder] = key[0];
    meanings[drawn.first.placeholder] = key[1];
    meanings[drawn.perTurn.placeholder] = makeConstant(drawn.count);
  }
  for (const ValuePtr &value : captured)
    operands_.push_back(value->onHost ? value : meanings.at(value));
  if (predicate)
    operands_.push_back(std::move(predicate));

  const Tracer *outer = Tracer::current();
  std::vector<ValuePtr> members =
      anySharded(operands_) ? unroll(op, std::move(operands_), device_)
                            : membersOf(std::move(op), std::move(operands_), blocks.front());
  std::vector<StoragePtr> storages;
  for (ValuePtr &member : members)
    storages.push_back(std::make_shared<Storage>(
        std::move(member), device_, Storage::Traits{.trace = outer ? outer->id() : 0}));
  std::vector<Array> results;
  std::ranges::transform(storages, std::back_inserter(results), wholeOf);
  return results;
}

} // namespace fusec::api
