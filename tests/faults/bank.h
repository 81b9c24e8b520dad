// The workload: tellers who make transfers at one site, and auditors who keep checking the books at both.
#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "site.h"

namespace cairn::faults {

// Cairn has not done what it promises.
struct Broken : std::runtime_error {
  using runtime_error::runtime_error;
};

class Bank {
 public:
  static constexpr int kTellers = 2;

  Bank(Site& source, Site& target, unsigned seed);

  void point_at(Site& site) { writer_ = &site; }
  // For a site that has been restored or made anew.
  void forget_acknowledged() { acknowledged_ = 0; }
  void await_transfers(int count) const;
  // No transfer is under way until the result is destroyed.
  std::unique_lock<std::shared_mutex> pause();

  // The books need not balance during a load.
  void suspend_audits(bool suspended);
  // Throws for the first audit that has failed.
  void require_sound();
  // The same, after an audit here and now that must find every acknowledged transfer.
  void audit(Site& site);

  std::uint64_t transfers() const { return transfers_; }
  std::uint64_t audits() const { return audits_; }

 private:
  void tell(unsigned seed, const std::stop_token& stop);
  void keep_auditing(Site& site, const std::stop_token& stop);
  void judge(const Books& books);

  std::atomic<Site*> writer_;
  std::atomic<std::int64_t> acknowledged_ = 0;
  std::atomic<std::uint64_t> transfers_ = 0;
  std::atomic<std::uint64_t> audits_ = 0;
  std::atomic<std::uint64_t> audit_period_ = 1;  // odd while they are suspended
  std::shared_mutex open_;
  std::mutex mutex_;
  std::optional<std::string> complaint_;
  std::vector<std::jthread> threads_;
};

}  // namespace cairn::faults
