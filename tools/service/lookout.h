// Watches the deployment: keeps an hour of lag and rates, asks the sources now and then, and tells of alarms.
#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "common/net/address.h"
#include "tools/admin/overview.h"

namespace cairn::service {

struct Sample {
  struct Reading {
    std::string process;
    double lag_seconds = 0;
    double rows_per_second = 0;
  };

  Timestamp time{};
  std::vector<Reading> readings;
};

class Lookout {
 public:
  Lookout(const Deployment& deployment, std::vector<net::Address> webhooks);

  // It asks the processes now, and has the sources as they were last seen.
  admin::Overview overview(const std::string& flow = {}) const;
  std::vector<Sample> samples_after(Timestamp time) const;
  bool has_critical_alarm() const;

 private:
  struct Raised {
    admin::Alarm alarm;
    int sightings = 0;  // towards a change
    bool is_told = false;
  };
  struct Outbox {
    net::Address webhook;
    std::deque<std::string> bodies;
  };

  void sample();
  void follow_alarms(const std::vector<admin::Alarm>& alarms);
  void tell(const admin::Alarm& alarm, bool is_raised);
  void ask_sources();
  void call_webhook(Outbox& outbox);

  const Deployment& deployment_;
  mutable std::mutex mutex_;
  std::deque<Sample> samples_;
  std::map<std::uint64_t, std::pair<SteadyClock::time_point, admin::SourceHealth>> sources_;  // by the Extract's id
  std::map<std::string, Raised> alarms_;
  std::deque<Outbox> outboxes_;
  std::vector<std::jthread> threads_;
};

}  // namespace cairn::service
