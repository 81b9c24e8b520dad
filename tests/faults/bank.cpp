#include "bank.h"

#include <fmt/core.h>

#include "common/threads.h"
#include "tools/sandbox/child.h"

namespace cairn::faults {
namespace {

using namespace std::chrono_literals;

// One transfer in this many is larger than a batch, and is streamed by the source.
constexpr unsigned kLargeOneIn = 150;
constexpr int kLargeEntries = 600;

std::string describe(const Books::Totals& totals) {
  return fmt::format("number {}, {} entries, numbers {}, moved {}", totals.number, totals.entries, totals.numbers,
                     totals.moved);
}

}  // namespace

Bank::Bank(Site& source, Site& target, unsigned seed) : writer_(&source) {
  for (unsigned teller = 0; teller < kTellers; ++teller) {
    threads_.emplace_back([this, own = seed + teller](const std::stop_token& stop) { tell(own, stop); });
  }
  for (Site* site : {&source, &target}) {
    threads_.emplace_back([this, site](const std::stop_token& stop) { keep_auditing(*site, stop); });
  }
}

void Bank::tell(unsigned seed, const std::stop_token& stop) {
  std::mt19937 random(seed);
  const auto up_to = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
  while (sleep_unless_stopped(20ms, stop)) {
    try {
      Site* site = writer_;
      const auto teller = site->open_teller();
      while (sleep_unless_stopped(6ms, stop) && site == writer_) {
        const std::shared_lock lock(open_, std::try_to_lock);
        if (!lock) continue;
        // A few accounts are hot, so that batches depend on each other.
        const std::int64_t number = teller->transfer(
            {up_to(10), up_to(kAccounts), up_to(1000), up_to(kLargeOneIn) == 1 ? kLargeEntries : up_to(3)});
        const std::lock_guard guard(mutex_);
        acknowledged_ = std::max<std::int64_t>(acknowledged_, number);
        ++transfers_;
      }
    } catch (const Error&) {
      continue;  // as an application would
    }
  }
}

void Bank::keep_auditing(Site& site, const std::stop_token& stop) {
  while (sleep_unless_stopped(20ms, stop)) {
    try {
      const auto auditor = site.open_auditor();
      while (sleep_unless_stopped(25ms, stop)) {
        const std::uint64_t period = audit_period_;
        if (period % 2 == 1 || &site == writer_) continue;
        const Books books = auditor->read_books();
        if (period == audit_period_) judge(books);
      }
    } catch (const Error&) {
      continue;
    }
  }
}

void Bank::judge(const Books& books) {
  ++audits_;
  if (books.counter == books.found && books.first_entries == books.counter.number && books.balance == 0) return;
  const std::lock_guard lock(mutex_);
  if (complaint_) return;
  complaint_ =
      fmt::format("the books are wrong: the counter has {}; the tables have {}, {} transfers, and a balance of {}",
                  describe(books.counter), describe(books.found), books.first_entries, books.balance);
}

void Bank::await_transfers(int count) const {
  sandbox::eventually("the application writes", [this, goal = transfers_ + count] { return transfers_ >= goal; });
}

std::unique_lock<std::shared_mutex> Bank::pause() { return std::unique_lock(open_); }

void Bank::suspend_audits(bool suspended) {
  if ((audit_period_ % 2 == 1) != suspended) ++audit_period_;
}

void Bank::require_sound() {
  const std::lock_guard lock(mutex_);
  if (complaint_) throw Broken(*complaint_);
}

void Bank::audit(Site& site) {
  const std::int64_t acknowledged = acknowledged_;
  const Books books = site.open_auditor()->read_books();
  judge(books);
  require_sound();
  if (books.counter.number >= acknowledged) return;
  throw Broken(
      fmt::format("the books end at transfer {}, and {} was acknowledged", books.counter.number, acknowledged));
}

}  // namespace cairn::faults
