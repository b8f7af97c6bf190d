// Reading, generating and parsing the values of arguments.

#include "tools/fusec/inputs.h"

#include "runtime/core/dtypes.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"
#include "runtime/io/archives.h"
#include "tools/fusec/numbers.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>

namespace fusec::cli {
namespace {

/// A longer array repeats this many random elements, so that a gigabyte is quick to make. It is a
/// prime, so the rows of a matrix still differ.
constexpr int64_t kPeriod = 1'000'003;

struct Interval {
  double low = 0;
  double high = 0;
};

rt::HostArray arrayFor(const rt::Parameter &parameter, int64_t count) {
  return {parameter.dtype, parameter.shape,
          std::vector<std::byte>(count * itemsize(parameter.dtype))};
}

void store(rt::HostArray &array, int64_t index, Scalar value) {
  value.astype(array.dtype).to_bytes(&array.data[index * itemsize(array.dtype)]);
}

/// For each argument, the last --range that applies to it.
std::vector<std::optional<Interval>> parseRanges(const Request &request, size_t arguments) {
  std::vector<std::optional<Interval>> intervals(arguments);
  for (const std::string_view text : request.ranges) {
    const size_t equals = text.find('=');
    const std::string_view bounds = text.substr(equals == text.npos ? 0 : equals + 1);
    const size_t colon = bounds.find(':');
    const auto low = parseNumber<double>(bounds.substr(0, colon));
    const auto high =
        colon == bounds.npos ? std::nullopt : parseNumber<double>(bounds.substr(colon + 1));
    if (!low || !high || !std::isfinite(*high - *low) || *low >= *high)
      rt::usageError("--range {}: write LOW:HIGH or N=LOW:HIGH, with finite LOW below HIGH.", text);
    if (equals == text.npos) {
      std::ranges::fill(intervals, Interval{*low, *high});
      continue;
    }
    const auto position = parseNumber<size_t>(text.substr(0, equals));
    if (!position || *position >= arguments)
      rt::usageError("--range {}: there are {} arguments, counted from 0.", text, arguments);
    intervals[*position] = Interval{*low, *high};
  }
  return intervals;
}

rt::HostArray generate(const rt::Parameter &parameter, std::optional<Interval> interval,
                       std::mt19937_64 &random) {
  const DType dtype = parameter.dtype;
  const bool whole = !is_float(real_dtype(dtype));
  if (!interval && whole)
    interval = is_integer(dtype) ? Interval{1, 100} : Interval{0, 2};
  std::normal_distribution<double> normal;
  const int64_t drawn = std::min(kPeriod, rt::elementCount(parameter.shape));
  rt::HostArray array = arrayFor(parameter, drawn);
  auto draw = [&] {
    const double value = interval
                             ? std::uniform_real_distribution(interval->low, interval->high)(random)
                             : normal(random);
    return whole ? std::floor(value) : value;
  };
  for (int64_t i = 0; i < drawn; ++i)
    store(array, i, is_complex(dtype) ? Scalar(std::complex{draw(), draw()}) : Scalar(draw()));
  return array;
}

rt::HostArray fromFile(const rt::Parameter &parameter, rt::HostArray file,
                       const std::string &path) {
  if (file.dtype == parameter.dtype)
    return file;
  // NumPy has no bfloat16, so float32 stands for it in files.
  const DType wanted = parameter.dtype == DType::BFloat16 ? DType::Float32 : parameter.dtype;
  if (file.dtype != wanted)
    rt::usageError("{} holds {}, but its argument is {}. Save it with astype(\"{}\").", path,
                   name(file.dtype), name(parameter.dtype), name(wanted));
  const int64_t count = rt::elementCount(file.shape);
  rt::HostArray array = arrayFor(parameter, count);
  const auto *values = reinterpret_cast<const float *>(file.data.data());
  for (int64_t i = 0; i < count; ++i)
    store(array, i, values[i]);
  return array;
}

Scalar parseScalar(DType dtype, std::string_view text) {
  const auto value = rt::dispatch(dtype, [&]<class T>(T) -> std::optional<Scalar> {
    if constexpr (std::is_same_v<T, bool>) {
      if (text == "true" || text == "1" || text == "false" || text == "0")
        return text == "true" || text == "1";
      return std::nullopt;
    } else if constexpr (is_complex(dtype_of<T>)) {
      return parseComplex(text);
    } else {
      return parseNumber<std::conditional_t<std::is_arithmetic_v<T>, T, double>>(text);
    }
  });
  if (!value)
    rt::usageError("--scalar {}: that is not a value of {}.", text, name(dtype));
  return value->astype(dtype);
}

/// FILE, or FILE:NAME. Both may have colons of their own.
rt::HostArray readInput(const std::string &input) {
  std::error_code ignored;
  if (!std::filesystem::exists(input, ignored))
    for (size_t colon = input.find(':'); colon != input.npos; colon = input.find(':', colon + 1))
      if (const std::string path = input.substr(0, colon); std::filesystem::exists(path, ignored))
        return std::move(rt::readArrays(path, input.substr(colon + 1)).arrays.front().array);

  rt::Archive arrays = rt::readArrays(input).arrays;
  if (arrays.size() == 1)
    return std::move(arrays.front().array);
  constexpr size_t kMostShown = 20;
  std::string names;
  for (size_t i = 0; i < std::min(arrays.size(), kMostShown); ++i)
    names += " " + arrays[i].name;
  rt::usageError("{0} holds {1} arrays. Name one, as in {0}:NAME. It has:{2}{3}", input,
                 arrays.size(), names, arrays.size() > kMostShown ? " ..." : "");
}

} // namespace

std::vector<rt::HostArray> readInputFiles(const Request &request) {
  std::vector<rt::HostArray> files;
  for (const std::string &input : request.inputs)
    files.push_back(readInput(input));
  return files;
}

std::vector<Input> makeInputs(const Request &request, const std::vector<rt::Parameter> &parameters,
                              std::vector<rt::HostArray> files) {
  const size_t scalars = std::ranges::count(parameters, true, &rt::Parameter::scalar);
  if (request.scalars.size() != scalars)
    rt::usageError("{} needs --scalar for each scalar argument ({} of them, not {}).", request.file,
                   scalars, request.scalars.size());
  const auto intervals = parseRanges(request, parameters.size());
  std::mt19937_64 random(request.seed);
  std::vector<Input> inputs;
  size_t nextScalar = 0;
  for (const rt::Parameter &parameter : parameters) {
    const size_t nextFile = inputs.size() - nextScalar;
    if (parameter.scalar)
      inputs.emplace_back(parseScalar(parameter.dtype, request.scalars[nextScalar++]));
    else if (files.empty())
      inputs.emplace_back(generate(parameter, intervals[inputs.size()], random));
    else
      inputs.emplace_back(
          fromFile(parameter, std::move(files[nextFile]), request.inputs[nextFile]));
  }
  return inputs;
}

} // namespace fusec::cli
