// Generators: their seeds, and the numbering of their draws.
#include "fusec/random.h"

#include "compiler/api/call.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"

#include <random>

namespace fusec::random {
namespace {

using api::fail;
using api::Tracer;

void checkSeed(const Operand &seed) {
  const Array given = api::arrayOf(seed);
  if (!is_integer(given.dtype()) || given.ndim() != 0)
    fail(api::Cause::Type, "a seed is one integer, not {} of shape {}.", name(given.dtype()),
         fuse::shapeText(given.shape()));
  if (seed.number() && !api::inRange(*seed.number(), DType::UInt64))
    fail("a seed cannot be negative, but is {}.", seed.number()->as<int64_t>());
}

uint64_t entropy() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>()(source);
}

Generator generatorFor(const Seed &seed, std::optional<Device> device) {
  return (seed ? Generator(seed) : Generator::global()).on(device);
}

} // namespace

struct Generator::State {
  State() = default;
  State(const State &) = delete;
  State &operator=(const State &) = delete;
  ~State() { draws->abandoned = trace == 0; }

  /// The seed and the number of the next draw.
  std::vector<api::ValuePtr> nextKey(Device device) const {
    std::vector<api::ValuePtr> key = api::takeDraws(draws, device, 1);
    if (seed)
      key.front() = api::readAs(*seed, DType::UInt64);
    return key;
  }

  std::shared_ptr<api::Draws> draws = std::make_shared<api::Draws>();
  /// A seed that the host may not know, which stands in for that of `draws`.
  std::optional<Array> seed;
  /// The Tracer that it was made under, or 0.
  uint64_t trace = 0;
};

Generator::Generator(const Seed &seed, Location here) : state_(std::make_shared<State>()) {
  const api::Call call("default_rng", here);
  if (const Tracer *tracer = Tracer::current())
    state_->trace = tracer->id();
  if (!seed) {
    state_->draws->restart(entropy());
    return;
  }
  state_->draws->seededIn = state_->trace;
  checkSeed(*seed);
  if (const Array *array = seed->array())
    state_->seed = array->is_weak() ? *array : copy(*array);
  else
    state_->draws->restart(seed->number()->as<uint64_t>());
}

Generator Generator::global() {
  // Never destroyed, so that it can be drawn from at any point of the exit.
  static const auto &generator = *new Generator();
  return generator;
}

Generator Generator::on(std::optional<Device> device) const {
  Generator moved = *this;
  moved.device_ = device;
  return moved;
}

Array Generator::draw(fuse::RandomKind kind, const Shape &shape, DType dtype,
                      std::initializer_list<Operand> parameters) const {
  api::checkShape(shape);
  if (kind != fuse::RandomKind::Bits && !is_float(dtype))
    fail(api::Cause::Type, "gives floats, not {}. For whole numbers, use integers().", name(dtype));
  std::optional<Device> device = device_;
  for (const Operand &parameter : parameters) {
    if (const Array *array = parameter.array()) {
      api::joinDevice(device, *array);
      api::checked(fuse::broadcastTo(array->shape(), shape));
    }
  }
  if (state_->seed)
    api::joinDevice(device, *state_->seed);
  compiler::Node op = {.opcode = api::Opcode::Random,
                       .kind = static_cast<uint8_t>(kind),
                       .dtype = dtype,
                       .shape = shape};
  const Device home = device ? *device : default_device();
  return api::makeArray(api::makeValue(std::move(op), state_->nextKey(home)), home);
}

void seed(const Seed &seed, Location here) {
  const api::Call call("seed", here);
  if (Tracer::current())
    fail("later calls of a jit function would not seed again. Seed before the call, or give the "
         "draw a seed of its own.");
  if (seed)
    checkSeed(*seed);
  Generator::global().state_->draws->restart(!seed           ? entropy()
                                             : seed->array() ? seed->array()->item<uint64_t>()
                                                             : seed->number()->as<uint64_t>());
}

Array uniform(const Shape &shape, const UniformOptions &options, Location here) {
  const api::Call call("uniform", here);
  return generatorFor(options.seed, options.device)
      .uniform(options.low, options.high, shape, options.dtype);
}

Array normal(const Shape &shape, const NormalOptions &options, Location here) {
  const api::Call call("normal", here);
  return generatorFor(options.seed, options.device)
      .normal(options.loc, options.scale, shape, options.dtype);
}

Array integers(const Operand &low, const Operand &high, const Shape &shape,
               const IntegerOptions &options) {
  const api::Call call("integers", low);
  return generatorFor(options.seed, options.device)
      .integers(low, high, shape, options.dtype, options.endpoint);
}

} // namespace fusec::random
