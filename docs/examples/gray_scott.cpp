// Gray and Scott's reaction on a torus, drawn as a PNG picture:
//
//   fusec_gray_scott [SIDE [STEPS [FILE]]]
//   mpirun -n 4 fusec_gray_scott_mpi [SIDE [STEPS [FILE]]]

#include <fusec/fusec.h>
#include <zlib.h>
#ifdef WITH_MPI
#include <fusec/mpi.h>
#endif

#include <cstdlib>
#include <fstream>
#include <iostream>

namespace {

using fusec::all, fusec::Array, fusec::DType, fusec::range;

constexpr double kFeed = 0.037, kKill = 0.06;

#ifdef WITH_MPI
Array place(const Array &whole) { return fusec::mpi::shard(whole); }
bool writesFile() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank == 0;
}
#else
Array place(const Array &whole) { return whole; }
bool writesFile() { return true; }
#endif

/// Each edge is a copy of the last inner line on the far side.
void wrap(const Array &field) {
  field.at(0, all) = field(-2, all);
  field.at(-1, all) = field(1, all);
  field.at(all, 0) = field(all, -2);
  field.at(all, -1) = field(all, 1);
}

Array inner(const Array &field) { return field(range(1, -1), range(1, -1)); }

void react(const Array &u, const Array &v) {
  wrap(u);
  wrap(v);
  const Array meetings = inner(u) * inner(v) * inner(v);
  const Array du = 0.16 * fusec::fd::laplacian(u) - meetings + kFeed * (1 - inner(u));
  const Array dv = 0.08 * fusec::fd::laplacian(v) + meetings - (kFeed + kKill) * inner(v);
  inner(u).at() += du;
  inner(v).at() += dv;
}

std::string bigEndian(uint64_t word) {
  return {char(word >> 24), char(word >> 16), char(word >> 8), char(word)};
}

std::string chunk(const std::string &kind, const std::string &data) {
  const std::string body = kind + data;
  return bigEndian(data.size()) + body +
         bigEndian(crc32_z(0, reinterpret_cast<const Bytef *>(body.data()), body.size()));
}

/// Of rows of red, green and blue, each from 0 to 255.
std::string toPng(const Array &colours) {
  const int64_t height = colours.shape(0), width = colours.shape(1);
  // Each row starts with the number of its filter.
  const std::vector<uint8_t> rows =
      pad(reshape(colours, {height, -1}), {{0, 0}, {1, 0}}).to_vector<uint8_t>();
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef *>(packed.data()), &size, rows.data(), rows.size()) != Z_OK)
    throw std::bad_alloc();
  const std::string header = bigEndian(width) + bigEndian(height) + std::string{8, 2, 0, 0, 0};
  return "\x89PNG\r\n\x1a\n" + chunk("IHDR", header) + chunk("IDAT", packed.substr(0, size)) +
         chunk("IEND", "");
}

} // namespace

int main(int count, char **arguments) try {
  auto number = [&](int position, int64_t otherwise) -> int64_t {
    char *end = nullptr;
    const int64_t given =
        position < count ? std::strtoll(arguments[position], &end, 10) : otherwise;
    return end && *end != '\0' ? -1 : given;
  };
  const int64_t side = number(1, 256), steps = number(2, 6000);
  const std::string path = count > 3 ? arguments[3] : "gray_scott.png";
  if (side < 8 || steps < 1) {
    std::cerr << "usage: fusec_gray_scott [SIDE of 8 or more [STEPS [FILE]]]\n";
    return 2;
  }

  fusec::mpi::bind_device();
  // A few squares of 8 by 8 points start with both substances.
  const Array cell = floor_divide(fusec::arange(side + 2), 8);
  const Array chances = fusec::random::uniform({side / 8 + 2, side / 8 + 2}, {.seed = 1});
  const Array seeded = astype(chances(cell(all, fusec::newaxis), cell) < 0.02, DType::Float32);
  const Array u = place(1 - seeded / 2), v = place(seeded / 4);

  // A plain loop, of which a GPU takes several steps in each kernel.
  for (int64_t done = 1; done <= steps; ++done) {
    react(u, v);
    if (done % 500 == 0 || done == steps)
      std::cerr << "\rstep " << done << " of " << steps << ", mean " << mean(inner(v));
  }

  const Array level = clip(inner(v) * 2.5, 0, 1)(all, all, fusec::newaxis);
  const Array colours =
      lerp(fusec::asarray({16., 24., 64.}), fusec::asarray({255., 214., 120.}), level);
  // Every rank takes part in reading a sharded array.
  const std::string picture = toPng(colours);
  if (!writesFile())
    return 0;
  if (!(std::ofstream(path, std::ios::binary) << picture << std::flush)) {
    std::cerr << "\ncannot write " << path << '\n';
    return 1;
  }
  std::cout << "\nWrote " << path << ".\n";
} catch (const std::exception &error) {
  std::cerr << '\n' << error.what() << '\n';
  return 1;
}
