// Plans as bytes. `fields` lists the members of each struct once, for reading and for writing.
#include "runtime/program/program_file.h"

#include "runtime/core/errors.h"
#include "runtime/core/hash.h"
#include "runtime/program/validate.h"

#include <bit>
#include <cstring>
#include <map>
#include <tuple>

namespace fusec::rt {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The first byte is not text, and the line ends show if a transfer has changed them.
constexpr std::string_view kMagic = "\x89"
                                    "fusec\r\n";
/// Goes up with any change to what `fields` lists.
constexpr uint32_t kFormatVersion = 1;
/// Reading recurses, so lists nested more deeply could overflow the stack.
constexpr int kMaxNesting = 256;

template <class T, class Struct>
concept Is = std::is_same_v<std::remove_const_t<T>, Struct>;

auto fields(Is<Parameter> auto &x) {
  return std::tie(x.dtype, x.shape, x.strides, x.alignment, x.scalar);
}
auto fields(Is<Result> auto &x) { return std::tie(x.dtype, x.shape, x.into); }
auto fields(Is<Buffer> auto &x) { return std::tie(x.space, x.index, x.begin, x.bytes, x.dtype); }
auto fields(Is<Pointer> auto &x) { return std::tie(x.buffer, x.offset, x.written); }
auto fields(Is<Immediate> auto &x) { return std::tie(x.bits); }
auto fields(Is<ScalarArgument> auto &x) { return std::tie(x.index); }
auto fields(Is<FaultRecord> auto & /*x*/) { return std::tie(); }
auto fields(Is<TensorMap> auto &x) { return std::tie(x.first, x.dtype, x.shape, x.strides, x.box); }
auto fields(Is<Turn> auto &x) { return std::tie(x.depth); }
auto fields(Is<Kernel> auto &x) { return std::tie(x.name, x.key, x.code); }
auto fields(Is<Site> auto &x) { return std::tie(x.file, x.line, x.array); }
auto fields(Is<Launch> auto &x) {
  return std::tie(x.kernel, x.grid[0], x.grid[1], x.grid[2], x.block[0], x.block[1], x.block[2],
                  x.sharedBytes, x.arguments, x.cluster, x.own, x.widths, x.sites);
}
auto fields(Is<Matrices> auto &x) {
  return std::tie(x.first, x.batchStride, x.rowStride, x.columnStride, x.alignment);
}
auto fields(Is<MatrixProduct> auto &x) {
  return std::tie(x.dtype, x.batches, x.rows, x.columns, x.depth, x.left, x.right, x.result, x.bias,
                  x.relu, x.reduced, x.workspace);
}
auto fields(Is<Loop> auto &x) { return std::tie(x.count, x.steps); }
auto fields(Is<Branch> auto &x) { return std::tie(x.condition, x.steps, x.otherwise); }
auto fields(Is<While> auto &x) { return std::tie(x.condition, x.steps); }
auto fields(Is<StepNote> auto &x) {
  return std::tie(x.computes, x.schedule, x.cut, x.lines, x.bytesRead, x.bytesWritten, x.registers,
                  x.nanoseconds);
}
auto fields(Is<Step> auto &x) { return std::tie(x.work, x.note); }
auto fields(Is<Plan> auto &x) {
  return std::tie(x.name, x.kind, x.arch, x.parameters, x.results, x.kernels, x.steps, x.arenaBytes,
                  x.source);
}

/// How many values each one-byte choice has.
constexpr size_t choices(bool /*tag*/) { return 2; }
constexpr size_t choices(DType /*tag*/) { return std::size(detail::kDTypes); }
constexpr size_t choices(Space /*tag*/) { return static_cast<size_t>(Space::Arena) + 1; }
constexpr size_t choices(TargetKind /*tag*/) { return static_cast<size_t>(TargetKind::Cpu) + 1; }

class Writer {
public:
  std::string bytes;
  std::map<const Kernel *, uint64_t> kernels;

  template <class T>
  void write(const T &value) {
    if constexpr (std::is_scalar_v<T>)
      bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
    else
      std::apply([this](const auto &...field) { (this->write(field), ...); }, fields(value));
  }
  void write(const std::string &text) {
    write(uint64_t{text.size()});
    bytes += text;
  }
  template <class T>
  void write(const std::vector<T> &list) {
    write(uint64_t{list.size()});
    for (const T &item : list)
      write(item);
  }
  template <class T>
  void write(const std::optional<T> &value) {
    write(value.has_value());
    if (value)
      write(*value);
  }
  template <class... Ts>
  void write(const std::variant<Ts...> &value) {
    write(static_cast<uint8_t>(value.index()));
    std::visit([this](const auto &alternative) { this->write(alternative); }, value);
  }
  void write(const std::shared_ptr<const Plan> &plan) { write(*plan); }
  /// Kernels are numbered as they first appear, and only then follow their numbers.
  void write(const std::shared_ptr<const Kernel> &kernel) {
    const auto [entry, isNew] = kernels.try_emplace(kernel.get(), kernels.size());
    write(entry->second);
    if (isNew)
      write(*kernel);
  }
  static void write(const HostCall & /*call*/) {
    usageError("cannot save a program with steps that run on the interpreter. Compile it for cuda, "
               "cpu or sim, with FUSEC_FALLBACK=0.");
  }
};

class Reader {
public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t count) {
    if (count > rest_.size())
      usageError("the Program is truncated");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

private:
  uint8_t nextChoice(size_t count) {
    const auto choice = next<uint8_t>();
    if (choice >= count)
      usageError("the Program is invalid: it has the code {} where there are only {}", choice,
                 count);
    return choice;
  }

  template <class T>
  void read(T &value) {
    if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      value = static_cast<T>(nextChoice(choices(value)));
    } else if constexpr (std::is_integral_v<T>) {
      const std::string_view bytes = take(sizeof value);
      std::memcpy(&value, bytes.data(), bytes.size());
    } else {
      std::apply([this](auto &...field) { (this->read(field), ...); }, fields(value));
    }
  }
  void read(std::string &text) { text = take(next<uint64_t>()); }
  /// The list grows only as its items are read, so a false count cannot exhaust memory.
  template <class T>
  void read(std::vector<T> &list) {
    if (++nesting_ > kMaxNesting)
      usageError("the Program is invalid: its loops are nested too deeply");
    for (auto count = next<uint64_t>(); count > 0; --count)
      read(list.emplace_back());
    --nesting_;
  }
  template <class T>
  void read(std::optional<T> &value) {
    if (next<bool>())
      value = next<T>();
  }
  template <class... Ts>
  void read(std::variant<Ts...> &value) {
    const std::variant<Ts...> alternatives[] = {Ts{}...};
    value = alternatives[nextChoice(sizeof...(Ts))];
    std::visit([this](auto &alternative) { this->read(alternative); }, value);
  }
  void read(std::shared_ptr<const Plan> &plan) {
    plan = std::make_shared<const Plan>(next<Plan>());
  }
  void read(std::shared_ptr<const Kernel> &kernel) {
    const auto number = next<uint64_t>();
    if (number > kernels_.size())
      usageError("the Program is invalid: it names kernel {} before it has one", number);
    if (number == kernels_.size())
      kernels_.push_back(std::make_shared<const Kernel>(next<Kernel>()));
    kernel = kernels_[number];
  }
  static void read(HostCall & /*call*/) {
    usageError("the Program is invalid: it has a step for the interpreter");
  }

  std::string_view rest_;
  int nesting_ = 0;
  std::vector<std::shared_ptr<const Kernel>> kernels_;
};

} // namespace

bool looksLikeProgram(std::string_view bytes) { return bytes.starts_with(kMagic); }

std::string encodePlans(const Plans &plans) {
  Writer body;
  body.write(plans);
  Writer file{std::string(kMagic)};
  file.write(kFormatVersion);
  file.bytes += hashHex(body.bytes);
  file.write(body.bytes);
  return std::move(file.bytes);
}

Plans decodePlans(std::string_view bytes) {
  if (!looksLikeProgram(bytes))
    usageError("this is not a saved Program. Make one with `fusec compile`.");
  Reader file(bytes.substr(kMagic.size()));
  if (const auto version = file.next<uint32_t>(); version != kFormatVersion)
    usageError(
        "the Program has format version {}, but this fusec reads version {}. Compile it again.",
        version, kFormatVersion);
  const std::string_view checksum = file.take(kHashDigits);
  Reader body(file.take(file.next<uint64_t>()));
  if (hashHex(body.rest()) != checksum)
    usageError("the Program is damaged: its checksum does not match. Compile it again.");
  auto plans = body.next<Plans>();
  if (!body.rest().empty() || !file.rest().empty())
    usageError("the Program is invalid: there are bytes after its end");
  try {
    if (plans.empty())
      usageError("it has no variant");
    for (const auto &plan : plans)
      validatePlan(*plan);
  } catch (const Error &error) {
    usageError("the Program is invalid: {}", error.what());
  }
  return plans;
}

} // namespace fusec::rt
