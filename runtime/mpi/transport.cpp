// A Communicator on MPI. Its copy of the application's communicator ends the job on any error of
// MPI's, so no result needs checking.
#include "fusec/mpi_ranks.h"
#include "runtime/core/errors.h"
#include "runtime/device/backend.h"
#include "runtime/mpi/communicator.h"
#include "runtime/mpi/job.h"
#include "runtime/mpi/staging.h"

#include <climits>
#include <mutex>

namespace fusec::rt {
namespace {

/// MPI counts in ints, so a longer message goes in parts.
constexpr int64_t kLongestMessage = int64_t{1} << 30;

/// What each rank gives to `compare`: words and their complements, whose maxima over the ranks show
/// whether all gave the same. The first says whether the rank has finished.
class Ballot {
public:
  Ballot(bool finished, const Communicator::Digests &digests) {
    for (size_t i = 0; i < words_.size(); ++i) {
      const uint64_t word = i == 0 ? finished : digests[i - 1];
      words_[i] = {word, ~word};
    }
  }

  void cast(MPI_Comm comm, MPI_Request &request) {
    MPI_Iallreduce(MPI_IN_PLACE, words_.data(), static_cast<int>(2 * words_.size()), MPI_UINT64_T,
                   MPI_MAX, comm, &request);
  }
  [[nodiscard]] bool haveSomeFinished() const { return !isSame(0); }
  [[nodiscard]] bool hasSameDigest(size_t digest) const { return isSame(digest + 1); }

private:
  [[nodiscard]] bool isSame(size_t word) const { return words_[word][0] == ~words_[word][1]; }

  std::array<std::array<uint64_t, 2>, 1 + Communicator::kDigests> words_{};
};

/// A user's function in MPI takes no context, so it finds ours on the datatype.
int combinerKey() {
  static const int key = [] {
    int made = 0;
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &made, nullptr);
    return made;
  }();
  return key;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
void combineBytes(void *earlier, void *later, int *count, MPI_Datatype *type) {
  const Communicator::Combine *combine = nullptr;
  int found = 0;
  MPI_Type_get_attr(*type, combinerKey(), static_cast<void *>(&combine), &found);
  if (*count == 1)
    (*combine)(static_cast<const std::byte *>(earlier), static_cast<std::byte *>(later));
}

class Transport final : public Communicator {
public:
  explicit Transport(MPI_Comm original) {
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Comm_idup(original, &comm_, &request), "a copy of the communicator");
    await({&request, 1}, "the other ranks to make their first call of fusec's on a communicator");
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
    MPI_Op_create(combineBytes, /*commute=*/0, &combiner_);
    direct_ = mpiTakesDevicePointers() ? 1 : 0;
    MPI_Iallreduce(MPI_IN_PLACE, &direct_, 1, MPI_INT, MPI_MIN, comm_, &request);
    await({&request, 1}, "the other ranks to say whether MPI takes device pointers");
  }

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] bool takesDevicePointers() const override { return direct_ != 0; }

  std::array<bool, kDigests> compare(const Digests &digests, std::string_view place) override {
    requireMpi();
    Ballot ballot(/*finished=*/false, digests);
    MPI_Request request = MPI_REQUEST_NULL;
    ballot.cast(comm_, request);
    await({&request, 1}, fmt::format("the other ranks to come to {}", place));
    if (ballot.haveSomeFinished())
      endJob(fmt::format("{}: another rank has finished without doing this. To print on one rank, "
                         "first gather on all.",
                         place));
    return {ballot.hasSameDigest(0), ballot.hasSameDigest(1), ballot.hasSameDigest(2)};
  }

  bool exchange(std::span<const Transfer> sends, std::span<const Transfer> receives,
                const Stream &stream, const std::function<void()> &meanwhile) override {
    Backend &backend = stream.device().backend();
    // `sim` stands for a GPU, and so takes a GPU's way.
    const bool staged =
        !takesDevicePointers() && (!backend.isHost() || backend.target().kind == TargetKind::Sim);
    Staging::Staged pinned;
    if (staged)
      pinned = staging_.begin(sends, receives, stream);
    // MPI knows nothing of streams. A GPU gets its work before we wait, and the host after we post.
    if (!backend.isHost()) {
      const Event ready(stream);
      meanwhile();
      ready.synchronize();
    }
    backend.inContext([&] {
      std::vector<MPI_Request> requests;
      post(MPI_Irecv, staged ? pinned.receives : receives, requests);
      post(MPI_Isend, staged ? pinned.sends : sends, requests);
      if (backend.isHost())
        meanwhile();
      await(requests, "its neighbours' rows");
    });
    if (staged)
      staging_.finish(pinned, receives, stream);
    return staged;
  }

  void allReduce(std::span<std::byte> bytes, const Combine &combine) override {
    if (bytes.size() > INT_MAX)
      usageError("the ranks would combine {} bytes at once, and the limit is 2 GiB.", bytes.size());
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(static_cast<int>(bytes.size()), MPI_BYTE, &whole);
    MPI_Type_commit(&whole);
    MPI_Type_set_attr(whole, combinerKey(), const_cast<Combine *>(&combine));
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, bytes.data(), 1, whole, combiner_, comm_, &request);
    await({&request, 1}, "the other ranks' parts of a reduction");
    MPI_Type_free(&whole);
  }

  [[noreturn]] void abort(std::string_view reason) override { endJob(reason); }

private:
  void post(auto start, std::span<const Transfer> transfers,
            std::vector<MPI_Request> &requests) const {
    for (const auto &[peer, data, bytes] : transfers)
      for (int64_t done = 0; done < bytes; done += kLongestMessage)
        start(data + done, static_cast<int>(std::min(kLongestMessage, bytes - done)), MPI_BYTE,
              peer,
              /*tag=*/0, comm_, &requests.emplace_back());
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Op combiner_ = MPI_OP_NULL;
  int rank_ = 0;
  int size_ = 1;
  int direct_ = 0;
  Staging staging_;
};

/// Never destroyed, since MPI may be finalized at any point of the exit.
std::vector<std::unique_ptr<Transport>> &transports() {
  static auto &list = *new std::vector<std::unique_ptr<Transport>>;
  return list;
}

/// MPI_Finalize calls this first. A rank that still computes would otherwise wait for this one. The
/// others may have any amount of other work left, so this wait has no limit.
int sayGoodbye(MPI_Comm /*self*/, int /*key*/, void * /*value*/, void * /*state*/) {
  const auto count = static_cast<int>(transports().size());
  std::vector<Ballot> ballots(count, Ballot(/*finished=*/true, {}));
  std::vector<MPI_Request> requests(count);
  for (int i = 0; i < count; ++i)
    ballots[i].cast(transports()[i]->comm(), requests[i]);
  for (int left = count; left > 0; --left) {
    int done = 0;
    MPI_Waitany(count, requests.data(), &done, MPI_STATUS_IGNORE);
    if (ballots[done].haveSomeFinished())
      endJob("it has finished, but another rank is still computing on sharded arrays. To print on "
             "one rank, first gather on all.");
  }
  return MPI_SUCCESS;
}

/// The key under which a communicator of the application's holds our copy.
int transportKey() {
  static const int key = [] {
    int goodbye = 0, made = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sayGoodbye, &goodbye, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, goodbye, nullptr);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &made, nullptr);
    return made;
  }();
  return key;
}

Communicator &fromHandle(std::optional<int> handle) {
  requireMpi();
  return communicatorOf(handle ? MPI_Comm_f2c(*handle) : MPI_COMM_WORLD);
}

} // namespace

Communicator &communicatorOf(MPI_Comm comm) {
  static auto &mutex = *new std::mutex;
  const std::lock_guard lock(mutex);
  requireMpi();
  int joinsTwoGroups = 0;
  if (comm == MPI_COMM_NULL || comm == MPI_Comm())
    usageError("the communicator is null: this rank is not in it, or it has been freed.");
  MPI_Comm_test_inter(comm, &joinsTwoGroups);
  if (joinsTwoGroups != 0)
    usageError("the communicator joins two groups. Merge them with MPI_Intercomm_merge.");

  Transport *transport = nullptr;
  int found = 0;
  MPI_Comm_get_attr(comm, transportKey(), static_cast<void *>(&transport), &found);
  if (found == 0) {
    transport = transports().emplace_back(std::make_unique<Transport>(comm)).get();
    MPI_Comm_set_attr(comm, transportKey(), transport);
  }
  return *transport;
}

} // namespace fusec::rt

// NOLINTNEXTLINE(readability-identifier-naming): a binding looks it up by this name
extern "C" const fusec::rt::MpiLibrary fusec_mpi_library = {fusec::rt::fromHandle,
                                                            fusec::rt::abandonJob};
