// Files: atomic writes, .npy, and the kernel cache.
#include "runtime/cache/kernel_cache.h"
#include "runtime/io/archives.h"
#include "runtime/io/files.h"
#include "test/runtime/support.h"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

namespace fusec::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using Files = RuntimeTest;
using Npy = RuntimeTest;
using Cache = RuntimeTest;

TEST_F(Files, AFailedWriteLeavesTheEarlierFileWhole) {
  rt::writeFile(path("f"), "earlier");
  EXPECT_TRUE(childSucceeds(startChild([&]() -> bool {
    const rlimit limit{16, 16};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
    return fails(ErrorKind::Usage, [&] { rt::writeFile(path("f"), std::string(99, 'x')); },
                 {"cannot write", "too large"});
  })));
  EXPECT_EQ(rt::readFile(path("f")), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator(path("")), {}), 1);
}

TEST_F(Files, AWriteKeepsLinksAndPermissions) {
  rt::writeFile(path("f"), "earlier");
  fs::permissions(path("f"), fs::perms::owner_all);
  fs::create_symlink("f", path("link"));
  rt::writeFile(path("link"), {"la", "ter"});
  EXPECT_EQ(rt::readFile(path("f")), "later");
  EXPECT_EQ(fs::status(path("f")).permissions(), fs::perms::owner_all);
  EXPECT_TRUE(fails(ErrorKind::Usage, [&] { rt::readFile(path("no")); }, {"no'", "No such file"}));
  EXPECT_TRUE(fails(ErrorKind::Usage, [&] { rt::readFile(path("")); }, {"directory"}));
}

std::string npy(const std::string &descr, const std::string &shape, const std::string &data,
                const std::string &fortran = "False", char version = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

std::string dataOf(const rt::HostArray &array) {
  return {reinterpret_cast<const char *>(array.data.data()), array.data.size()};
}

TEST_F(Npy, ReadsEachVersionAndOrder) {
  for (const char version : {1, 2, 3}) {
    const rt::HostArray array =
        rt::decodeNpy(npy("'>i2'", "(2, 3)", "aAdDbBeEcCfF", "True", version));
    EXPECT_EQ(array.dtype, DType::Int16);
    EXPECT_EQ(array.shape, (Shape{2, 3}));
    EXPECT_EQ(dataOf(array), "AaBbCcDdEeFf");
  }
  EXPECT_EQ(dataOf(rt::decodeNpy(npy("'<f4'", "()", "abcd"))), "abcd");
  EXPECT_EQ(rt::decodeNpy(npy("'<f8'", "(0, 4)", "", "True")).shape, (Shape{0, 4}));
  EXPECT_EQ(dataOf(rt::decodeNpy(npy("'|b1'", "(2,)", "\0\7"s))), "\0\1"s);
}

TEST_F(Npy, WritesAsNumPyDoesAndWidensBFloat16) {
  rt::writeNpy(path("a.npy"), {DType::BFloat16, {1}, {std::byte{0xc0}, std::byte{0x3f}}});
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }";
  header.resize(117, ' ');
  EXPECT_EQ(rt::readFile(path("a.npy")), "\x93NUMPY\1\0v\0"s + header + "\n\0\0\xc0\x3f"s);
  EXPECT_EQ(rt::readArrays(path("a.npy")).arrays.at(0).array.dtype, DType::Float32);
}

TEST_F(Npy, NamesTheCauseOfEachRefusal) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "empty"},
      {"1,2,3", "not a .npy"},
      {"PK\3\4", ".npz"},
      {npy("'|O'", "(1,)", ""), "object"},
      {npy("'<c32'", "(1,)", ""), "complex"},
      {npy("[('a', '<f4')]", "(1,)", ""), "structured"},
      {npy("'<f4'", "(2,)", "abcd"), "4 bytes are left for its data, of 8"},
      {npy("'<f4'", "(-2,)", ""), "negative"},
      {npy("'<f4'", "(4294967296, 4294967296)", ""), "too many elements"},
      {npy("'<f4'", "(x,)", ""), "malformed"},
      {npy("'<f4'", "()", "", "False", 4), "version 4"},
      {"\x93NUMPY\2\0\xff\xff\xff\x7f"s, "over the limit"}};
  for (const auto &[bytes, cause] : cases) {
    rt::writeFile(path("bad.npy"), bytes);
    EXPECT_TRUE(
        fails(ErrorKind::Usage, [&] { rt::readArrays(path("bad.npy")); }, {"bad.npy", cause}));
  }
  const std::string whole = npy("'<f4'", "(1,)", "abcd");
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_TRUE(fails(ErrorKind::Usage, [&] { rt::decodeNpy(whole.substr(0, size)); }, {}));
}

std::shared_ptr<const rt::Kernel> kernel(int number) {
  return std::make_shared<const rt::Kernel>(rt::Kernel{
      "k", "key" + std::to_string(number), std::string(50000, static_cast<char>(number))});
}

bool isOnDisk(int number) {
  rt::forgetKernels();
  const auto found = rt::findKernel(kernel(number)->key);
  return found && found->name == "k" && found->code == kernel(number)->code;
}

TEST_F(Cache, CountsHitsOnDiskButNotInMemory) {
  const int64_t before = stats().disk_hits;
  EXPECT_FALSE(rt::findKernel("key0"));
  rt::storeKernel(kernel(0));
  EXPECT_TRUE(rt::findKernel("key0"));
  EXPECT_EQ(stats().disk_hits, before);
  EXPECT_TRUE(isOnDisk(0));
  EXPECT_TRUE(rt::findKernel("key0"));
  EXPECT_EQ(stats().disk_hits, before + 1);
  EXPECT_EQ(fs::status(path("cache/kernels")).permissions(), fs::perms::owner_all);
}

/// All that is there but the tally.
std::vector<fs::path> entriesIn(const std::string &folder) {
  std::vector<fs::path> entries(fs::directory_iterator(folder), {});
  std::erase(entries, fs::path(folder) / "tally");
  return entries;
}

TEST_F(Cache, KeepsWithinItsLimitWhatWasUsedLast) {
  set(&Settings::cache_limit, 1);
  rt::storeKernel(kernel(0));
  const std::string killed = path("cache/kernels/") + std::string(rt::kDraftPrefix) + "1-1";
  rt::writeFile(killed, "half an entry");
  for (int number = 1; number <= 60; ++number) {
    for (const fs::path &entry : entriesIn(path("cache/kernels")))
      fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::minutes(5));
    EXPECT_TRUE(isOnDisk(0));
    rt::storeKernel(kernel(number));
    EXPECT_LE(rt::cacheUsage().bytes, 1 << 20);
  }
  EXPECT_TRUE(isOnDisk(60) && isOnDisk(50) && !isOnDisk(30));
  EXPECT_FALSE(fs::exists(killed));
}

TEST_F(Cache, ALostTallyIsMadeAgain) {
  for (int number = 0; number < 40; ++number)
    rt::storeKernel(kernel(number));
  fs::remove(path("cache/kernels/tally"));
  set(&Settings::cache_limit, 1);
  rt::storeKernel(kernel(40));
  EXPECT_LE(rt::cacheUsage().bytes, 1 << 20);
}

TEST_F(Cache, AWriterThatIsKilledOrFindsTheDiskFullLeavesNoBadEntry) {
  rt::storeKernel(kernel(1));
  for (const bool killed : {true, false}) {
    // Passing the limit on a file's size kills the process, unless it ignores that signal.
    EXPECT_NE(killed, childSucceeds(startChild([&] {
                const rlimit size{999, 999}, core{0, 0};
                std::signal(SIGXFSZ, killed ? SIG_DFL : SIG_IGN);
                setrlimit(RLIMIT_CORE, &core);
                setrlimit(RLIMIT_FSIZE, &size);
                set(&Settings::log, "off");
                rt::storeKernel(kernel(1));
                rt::storeKernel(kernel(2));
                return rt::findKernel("key2") != nullptr;
              })));
    EXPECT_TRUE(isOnDisk(1) && !isOnDisk(2));
  }
  rt::clearCache();
  EXPECT_TRUE(fs::is_empty(path("cache/kernels")));
}

TEST_F(Cache, ADamagedEntryIsAMiss) {
  rt::storeKernel(kernel(1));
  const std::string entry = entriesIn(path("cache/kernels")).front();
  const std::string whole = rt::readFile(entry);
  for (const std::string &damaged :
       {""s, whole.substr(0, 10), whole.substr(0, 999), whole.substr(0, whole.size() - 1) + "x"}) {
    rt::writeFile(entry, damaged);
    rt::forgetKernels();
    EXPECT_FALSE(rt::findKernel("key1"));
    rt::storeKernel(kernel(1));
    EXPECT_TRUE(isOnDisk(1));
  }
}

TEST_F(Cache, SixteenProcessesRaceOnAnEmptyCache) {
  constexpr int kKernels = 20;
  std::vector<int> children(16);
  for (int &child : children)
    child = startChild([] {
      for (int number = 0; number < kKernels; ++number)
        if (rt::storeKernel(kernel(number)); !isOnDisk(number))
          return false;
      return true;
    });
  for (const int child : children)
    EXPECT_TRUE(childSucceeds(child));
  EXPECT_EQ(rt::cacheUsage().entries, kKernels);
  EXPECT_EQ(std::ssize(entriesIn(path("cache/kernels"))), kKernels);
}

TEST_F(Cache, AReadOnlyFolderStillServes) {
  rt::storeKernel(kernel(1));
  for (const char *folder : {"", "cache", "cache/kernels"})
    fs::permissions(path(folder), fs::perms{0555});
  fs::permissions(entriesIn(path("cache/kernels")).front(), fs::perms{0444});
  EXPECT_TRUE(childSucceeds(startChild([] {
    // Permissions do not bind root.
    constexpr uid_t kNobody = 65534;
    const bool bound = geteuid() != 0 || seteuid(kNobody) == 0;
    set(&Settings::log, "off");
    rt::storeKernel(kernel(2));
    return rt::findKernel("key2") && isOnDisk(1) && (!bound || !isOnDisk(2));
  })));
  for (const char *folder : {"", "cache", "cache/kernels"})
    fs::permissions(path(folder), fs::perms::owner_all);
}

TEST_F(Cache, ClearingRemovesOnlyItsOwnFiles) {
  rt::storeKernel(kernel(1));
  rt::writeFile(path("cache/kernels/notes.txt"), "mine");
  EXPECT_GT(rt::cacheUsage().bytes, 50000);
  EXPECT_EQ(rt::clearCache().entries, 1);
  EXPECT_FALSE(rt::findKernel("key1"));
  EXPECT_EQ(rt::readFile(path("cache/kernels/notes.txt")), "mine");
}

TEST_F(Cache, AnotherUsersEntryIsAMiss) {
  if (geteuid() != 0)
    GTEST_SKIP() << "only root can give a file away";
  rt::storeKernel(kernel(1));
  ASSERT_EQ(chown(entriesIn(path("cache/kernels")).front().c_str(), 65534, -1), 0);
  EXPECT_FALSE(isOnDisk(1));
}

TEST_F(Cache, TheDiskCanBeTurnedOff) {
  set(&Settings::cache_dir, "off");
  rt::storeKernel(kernel(1));
  EXPECT_TRUE(rt::findKernel("key1"));
  EXPECT_FALSE(isOnDisk(1));
}

} // namespace
} // namespace fusec::test
