// Runs a rank's schedule.
#include "compiler/api/sharded/collective.h"

#include "compiler/api/call.h"
#include "compiler/api/plans.h"
#include "compiler/api/sharded/totals.h"
#include "compiler/api/sharded/traffic.h"
#include "compiler/partition/partition.h"
#include "fusec/binding.h"
#include "fusec/debug.h"
#include "fusec/settings.h"
#include "runtime/core/shapes.h"

namespace fusec::api {
namespace {

using compiler::Area;
using compiler::Graph;
using compiler::Piece;
using Values = std::span<const ValuePtr>;

constexpr size_t kMaxSchedules = 256;

rt::Parameter parameterOf(const Area &area, Values arguments) {
  const Value *given = area.buffer < std::ssize(arguments) ? arguments[area.buffer].get() : nullptr;
  if (given && !given->block)
    return scalarParameter(area.dtype);
  if (given && !given->op.split)
    return parameterFor(given->block->first(), area.dtype, area.shape, given->block->strides());
  // A buffer of ours is aligned as the null address is.
  return parameterFor(reinterpret_cast<void *>(area.offset), area.dtype, area.shape,
                      rt::rowMajorStrides(area.shape));
}

std::vector<rt::Parameter> parametersOf(const Piece &piece, Values arguments) {
  std::vector<rt::Parameter> parameters;
  for (const Area &area : piece.arguments)
    parameters.push_back(parameterOf(area, arguments));
  return parameters;
}

/// A schedule, with an executable in place of the graph of each piece.
struct Prepared {
  Prepared(const Graph &graph, Values arguments, Device device)
      : schedule(compiler::partition(graph, ranksOf(graph).rank(), settings().halo_rows)) {
    for (compiler::Phase &phase : schedule.phases)
      for (std::optional<Piece> *piece : {&phase.interior, &phase.border})
        if (*piece)
          executables[&**piece] = executableFor(std::exchange((*piece)->graph, {}),
                                                parametersOf(**piece, arguments), device);
  }

  compiler::Schedule schedule;
  std::unordered_map<const Piece *, ExecutablePtr> executables;
};

std::shared_ptr<const Prepared> prepare(const Graph &graph, Values arguments, Device device) {
  // Never destroyed, so that arrays can be evaluated at any point of the exit.
  static auto &cache = *new Cache<Prepared>(kMaxSchedules);
  Key key;
  key << &device.backend() << compilerOptions() << settings().halo_rows << graph;
  for (const compiler::Node &node : graph.nodes)
    key << node.split.division << node.split.axis;
  for (int i = 0; i < std::ssize(arguments); ++i)
    key << parameterOf({i, 0, arguments[i]->dtype(), arguments[i]->shape()}, arguments);
  return cache.get(key, [&] { return std::make_shared<const Prepared>(graph, arguments, device); });
}

/// One run of a schedule.
class Run {
public:
  Run(const Prepared &prepared, Values arguments, rt::Communicator &ranks, Stream stream)
      : prepared_(prepared), arguments_(arguments), ranks_(ranks), stream_(std::move(stream)),
        blocks_(prepared.schedule.buffers.size()) {
    for (size_t i = 0; i < arguments.size(); ++i)
      if ((blocks_[i] = arguments[i]->block))
        blocks_[i]->prepare(stream_, Access::Read);
  }

  Few<BlockPtr> finish() {
    for (const compiler::Phase &phase : prepared_.schedule.phases) {
      exchange(phase);
      launch(phase.border);
      if (!phase.combined.empty()) {
        allReduce(phase, addressOf(phase.terms), addressOf(phase.totals), ranks_, stream_);
        countTraffic([](mpi::Traffic &traffic) { ++traffic.all_reduces; });
      }
      for (const int buffer : phase.released)
        blocks_[buffer] = nullptr;
    }
    Few<BlockPtr> results;
    for (const int buffer : prepared_.schedule.outputs)
      results.push_back(blockAt(buffer));
    return results;
  }

private:
  const BlockPtr &blockAt(int buffer) {
    const Area &whole = prepared_.schedule.buffers[buffer];
    if (!blocks_[buffer])
      blocks_[buffer] = std::make_shared<Block>(whole.dtype, whole.shape, stream_);
    return blocks_[buffer];
  }

  std::byte *addressOf(const Area &area) { return blockAt(area.buffer)->first() + area.offset; }

  void launch(const std::optional<Piece> &piece) {
    if (!piece)
      return;
    Few<uint64_t> slots;
    Few<Scalar> scalars;
    for (const Area &area : piece->arguments) {
      if (area.buffer < std::ssize(arguments_) && !arguments_[area.buffer]->block)
        slots.push_back(scalars.emplace_back(numberOf(*arguments_[area.buffer])).bits());
      else
        slots.push_back(reinterpret_cast<uintptr_t>(addressOf(area)));
    }
    for (const Scalar scalar : scalars)
      rt::appendImaginaryPart(slots, scalar);
    const rt::Executable &executable = *prepared_.executables.at(&*piece);
    executable.run(slots, Few<void *>(executable.plan().results.size()), stream_);
  }

  std::vector<rt::Transfer> transfersOf(std::span<const compiler::Message> messages) {
    std::vector<rt::Transfer> transfers;
    for (const auto &[peer, area] : messages)
      transfers.push_back({peer, addressOf(area), area.bytes()});
    return transfers;
  }

  void exchange(const compiler::Phase &phase) {
    if (phase.sends.empty() && phase.receives.empty())
      return launch(phase.interior);
    const std::vector<rt::Transfer> sends = transfersOf(phase.sends);
    const bool staged = ranks_.exchange(sends, transfersOf(phase.receives), stream_,
                                        [&] { launch(phase.interior); });
    countTraffic([&](mpi::Traffic &traffic) {
      ++traffic.exchanges;
      for (const rt::Transfer &send : sends) {
        ++traffic.messages;
        traffic.bytes += send.bytes;
        traffic.staged_bytes += staged ? send.bytes : 0;
      }
    });
  }

  const Prepared &prepared_;
  Values arguments_;
  rt::Communicator &ranks_;
  Stream stream_;
  std::vector<BlockPtr> blocks_;
};

/// A write to shared memory lands when all that reads the old elements has run.
void land(Block &result, Block &home, const compiler::Node &node, const Stream &stream) {
  const compiler::Node argument = {.dtype = node.dtype, .shape = node.shape, .numbers = {0}};
  const std::array parameters{
      parameterFor(result.first(), node.dtype, node.shape, result.strides()),
      parameterFor(home.first(), node.dtype, node.shape, home.strides())};
  const std::array slots{reinterpret_cast<uint64_t>(result.first()),
                         reinterpret_cast<uint64_t>(home.first())};
  home.prepare(stream, Access::Write);
  executableFor({.nodes = {argument}, .outputs = {{0, 1}}}, parameters, stream.device())
      ->run(slots, std::array<void *, 1>(), stream);
}

std::string describe(std::string_view verb, std::span<const compiler::Message> messages) {
  int64_t bytes = 0;
  for (const compiler::Message &message : messages)
    bytes += message.area.bytes();
  return fmt::format("{} {} bytes in {} messages", verb, bytes, messages.size());
}

} // namespace

Few<BlockPtr> runOnRanks(Graph graph, Values arguments, const Offer &offer, Device device) {
  rt::Communicator &ranks = ranksOf(graph);
  const Stream stream = current_stream(device);
  if (device.backend().isCapturing(stream.handle()))
    fail("work on sharded arrays waits for other ranks, so it cannot be captured in a CUDA graph.");
  const std::vector<bool> wanted = agreeOnOutputs(graph, arguments, offer);
  if (wanted.empty())
    return {};
  const std::vector<compiler::Output> offered = std::exchange(graph.outputs, {});
  for (size_t i = 0; i < offered.size(); ++i)
    if (wanted[i])
      graph.outputs.push_back(offered[i]);
  try {
    const std::shared_ptr<const Prepared> prepared = prepare(graph, arguments, device);
    const Few<BlockPtr> computed = Run(*prepared, arguments, ranks, stream).finish();
    Few<BlockPtr> blocks(offered.size());
    for (size_t i = 0, next = 0; i < offered.size(); ++i) {
      if (!wanted[i])
        continue;
      blocks[i] = computed[next++];
      if (const auto [node, into] = offered[i]; into) {
        land(*blocks[i], *arguments[*into]->block, graph.nodes[node], stream);
        blocks[i] = arguments[*into]->block;
      }
    }
    return blocks;
  } catch (const std::exception &error) {
    // The others are waiting for this rank's messages.
    if (ranks.size() > 1)
      ranks.abort(fmt::format("{}: {}", placeOfCall(), error.what()));
    throw;
  }
}

Explanation explainOnRanks(const Graph &graph, Values arguments, Device device) {
  const rt::Communicator &ranks = ranksOf(graph);
  Explanation whole;
  auto say = [&](const std::string &line) { whole += {line + "\n", "", "<p>" + line + "</p>\n"}; };
  auto show = [&](const std::optional<Piece> &piece) {
    if (piece)
      whole += explainPlan(planFor(piece->graph, parametersOf(*piece, arguments), device), device);
  };
  int number = 0;
  for (const compiler::Phase &phase :
       compiler::partition(graph, ranks.rank(), settings().halo_rows).phases) {
    say(fmt::format("Phase {} on rank {} of {} {}, and {}.", ++number, ranks.rank(), ranks.size(),
                    describe("sends", phase.sends), describe("receives", phase.receives)));
    show(phase.interior);
    if (phase.border && !phase.receives.empty())
      say("Once the messages have arrived:");
    show(phase.border);
    if (!phase.combined.empty())
      say(fmt::format("The ranks then all-reduce {} bytes.", phase.totals.bytes()));
  }
  return whole;
}

} // namespace fusec::api
