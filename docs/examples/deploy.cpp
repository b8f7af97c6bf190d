// An application that links only fusec::runtime, and runs a Program that was compiled beforehand:
//
//   fusec compile softmax.mlir --shape 8x10 --shape 4096x1000 --arch sm_80,sm_90 -o softmax.fusec
//   fusec_deploy softmax.fusec 4096 1000
#include <fusec/memory.h>
#include <fusec/program.h>

#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <numeric>

namespace {

void run(const char *path, int64_t rows, int64_t columns) {
  // The bytes could as well be part of the executable. Program::load takes a path.
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw std::runtime_error(std::string("cannot open ") + path);
  const auto softmax = fusec::Program::from_bytes(std::string(std::istreambuf_iterator(file), {}));

  std::vector<float> values(rows * columns);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = std::sin(static_cast<float>(i));
  const auto bytes = static_cast<int64_t>(values.size() * sizeof(float));
  const fusec::Stream stream = fusec::current_stream(fusec::Device("cuda"));
  const fusec::Allocation in(bytes, stream), out(bytes, stream);
  auto matrix = [&](const fusec::Allocation &memory) {
    return fusec::Program::View{memory.data(), fusec::DType::Float32, {rows, columns}};
  };

  fusec::copy_to_device(in.data(), values.data(), bytes, stream);
  softmax.run({matrix(in)}, {matrix(out)}, stream);
  fusec::copy_to_host(values.data(), out.data(), bytes, stream);
  std::cout << "The variant for " << softmax.select({matrix(in)}, stream.device()).target()
            << " ran. The rows add up to "
            << std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(rows)
            << ".\n";
}

} // namespace

int main(int argc, char **argv) {
  try {
    int64_t rows = 0, columns = 0;
    auto parse = [](const char *text, int64_t &number) {
      const char *end = text + std::strlen(text);
      return std::from_chars(text, end, number).ptr == end && number > 0;
    };
    if (argc != 4 || !parse(argv[2], rows) || !parse(argv[3], columns))
      throw std::runtime_error("usage: fusec_deploy PROGRAM ROWS COLUMNS");
    run(argv[1], rows, columns);
    return 0;
  } catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
