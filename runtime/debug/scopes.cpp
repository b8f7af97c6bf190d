// Each thread's debug mode, and its records of transfers.
#include "fusec/debug.h"

#include "fusec/settings.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace fusec {
namespace {

thread_local const Debugging *scoped = nullptr;
thread_local TransferScope *innermost = nullptr;
std::atomic<std::string (*)()> placeProvider = nullptr;

const char *directionOf(const Transfer &transfer) {
  return transfer.to_device ? "to the device" : "to the host";
}

std::string prefixOf(const Transfer &transfer) {
  return transfer.place.empty() ? "" : transfer.place + ": ";
}

} // namespace

DebugScope::DebugScope(Debugging wanted)
    : wanted_(wanted), outer_(std::exchange(scoped, &wanted_)) {}

DebugScope::~DebugScope() { scoped = outer_; }

Debugging debugging() {
  const Settings &all = settings();
  const Debugging wanted = scoped ? *scoped : Debugging{all.debug, all.stop_at_nan};
  return {wanted.enabled || wanted.stop_at_nan, wanted.stop_at_nan};
}

TransferScope::TransferScope(bool forbids)
    : forbids_(forbids), outer_(std::exchange(innermost, this)) {}

TransferScope::~TransferScope() { innermost = outer_; }

void TransferScope::set_place_provider(std::string (*provider)()) { placeProvider = provider; }

void TransferScope::note(bool to_device, int64_t bytes) {
  if (!innermost)
    return;
  auto *provider = placeProvider.load();
  const Transfer transfer{to_device, bytes, provider ? provider() : ""};
  for (const TransferScope *scope = innermost; scope; scope = scope->outer_)
    if (scope->forbids_)
      rt::usageError("{}this copies {} {}, within a scope that forbids transfers. Move it out of "
                     "the scope, or keep the value on the device.",
                     prefixOf(transfer), rt::formatBytes(bytes), directionOf(transfer));
  for (const TransferScope *scope = innermost; scope; scope = scope->outer_)
    scope->transfers_.push_back(transfer);
}

std::string TransferScope::summary() const {
  std::vector<std::pair<Transfer, int64_t>> totals;
  for (const Transfer &transfer : transfers_) {
    const auto alike = std::ranges::find_if(totals, [&](const auto &total) {
      return total.first.place == transfer.place && total.first.to_device == transfer.to_device;
    });
    if (alike == totals.end()) {
      totals.emplace_back(transfer, 1);
    } else {
      alike->first.bytes += transfer.bytes;
      ++alike->second;
    }
  }
  std::string text;
  for (const auto &[total, count] : totals)
    text += fmt::format("{}{} {} {}, {}\n", prefixOf(total), count, count == 1 ? "copy" : "copies",
                        directionOf(total), rt::formatBytes(total.bytes));
  return totals.empty() ? "No transfers.\n" : text;
}

} // namespace fusec
