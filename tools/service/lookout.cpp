#include "tools/service/lookout.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "common/events.h"
#include "common/net/link.h"
#include "common/threads.h"

namespace cairn::service {
namespace {

using namespace std::chrono_literals;

constexpr auto kSampleInterval = 2s;
constexpr std::size_t kSamplesKept = 1800;
constexpr auto kSourceInterval = 15s;
// So that a restart or a reconnection wakes nobody.
constexpr int kSightingsToChange = 2;
constexpr std::size_t kMostUndelivered = 1000;

}  // namespace

Lookout::Lookout(const Deployment& deployment, std::vector<net::Address> webhooks) : deployment_(deployment) {
  const auto repeat = [&](const std::string& what, SteadyClock::duration interval, const std::function<void()>& task) {
    threads_.emplace_back([=](const std::stop_token& stop) { repeat_quietly(what, interval, stop, task); });
  };
  for (net::Address& webhook : webhooks) outboxes_.push_back({std::move(webhook)});
  for (Outbox& outbox : outboxes_)
    repeat("call the webhook at " + outbox.webhook.place(), 1s, [this, &outbox] { call_webhook(outbox); });
  repeat("look at the deployment", kSampleInterval, [this] { sample(); });
  repeat("ask the sources", 1s, [this] { ask_sources(); });
}

admin::Overview Lookout::overview(const std::string& flow) const {
  const auto last_seen = [&](const Deployment&, const Group& extract) {
    const std::lock_guard lock(mutex_);
    return sources_.contains(extract.id) ? std::optional(sources_.at(extract.id).second) : std::nullopt;
  };
  for (int attempt = 1;; ++attempt) {
    try {
      return admin::overview(deployment_, flow, last_seen);
    } catch (const std::exception&) {
      if (attempt == 3) throw;  // until then, something may just have been removed
    }
  }
}

std::vector<Sample> Lookout::samples_after(Timestamp time) const {
  const std::lock_guard lock(mutex_);
  return {std::ranges::upper_bound(samples_, time, {}, &Sample::time), samples_.end()};
}

bool Lookout::has_critical_alarm() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(alarms_,
                             [](const auto& known) { return known.second.is_told && known.second.alarm.is_critical; });
}

void Lookout::sample() {
  const admin::Overview seen = overview();
  Sample sample{now()};
  for (const admin::Pipeline& pipeline : seen.pipelines) {
    for (const admin::GroupHealth& health : pipeline.groups)
      sample.readings.push_back({health.group.name, health.lag_seconds, health.status.rows_per_second});
  }
  const std::lock_guard lock(mutex_);
  samples_.push_back(std::move(sample));
  if (samples_.size() > kSamplesKept) samples_.pop_front();
  follow_alarms(seen.alarms);
}

void Lookout::follow_alarms(const std::vector<admin::Alarm>& alarms) {
  std::map<std::string, const admin::Alarm*> present;
  for (const admin::Alarm& alarm : alarms) {
    const std::string key = alarm.kind + ' ' + alarm.subject;
    present[key] = &alarm;
    Raised& known = alarms_[key];
    if (known.is_told && alarm.is_critical && !known.alarm.is_critical) tell(alarm, true);
    known.alarm = alarm;
  }
  for (auto& [key, known] : alarms_) {
    known.sightings = present.contains(key) == known.is_told ? 0 : known.sightings + 1;
    if (known.sightings < kSightingsToChange) continue;
    known = {known.alarm, 0, !known.is_told};
    tell(known.alarm, known.is_told);
  }
  std::erase_if(alarms_, [&](const auto& known) { return !known.second.is_told && !present.contains(known.first); });
}

void Lookout::tell(const admin::Alarm& alarm, bool is_raised) {
  const std::string text = fmt::format("Alarm {}: {}", is_raised ? "raised" : "cleared", alarm.message);
  const log::Level level = is_raised ? log::Level::warning : log::Level::info;
  log::write(level, text);
  record_event(deployment_, level, text);
  boost::json::object body = admin::alarm_json(alarm);
  body.insert({{"event", is_raised ? "raised" : "cleared"},
               {"time", format_utc(now())},
               {"deployment", deployment_.home().string()},
               {"text", text}});
  for (Outbox& outbox : outboxes_) {
    if (outbox.bodies.size() < kMostUndelivered) outbox.bodies.push_back(boost::json::serialize(body));
  }
}

void Lookout::ask_sources() {
  const auto groups = load_groups(deployment_);
  std::unique_lock lock(mutex_);
  std::erase_if(sources_, [&](const auto& known) { return std::ranges::count(groups, known.first, &Group::id) == 0; });
  for (const Group& group : groups) {
    const bool is_fresh =
        sources_.contains(group.id) && SteadyClock::now() - sources_.at(group.id).first < kSourceInterval;
    if (group.kind != GroupKind::extract || is_fresh) continue;
    lock.unlock();
    admin::SourceHealth health = admin::source_health(deployment_, group);
    lock.lock();
    sources_[group.id] = {SteadyClock::now(), std::move(health)};
  }
}

// One that fails is tried again, unless the other side has refused it.
void Lookout::call_webhook(Outbox& outbox) {
  for (std::unique_lock lock(mutex_); !outbox.bodies.empty(); outbox.bodies.pop_front()) {
    const net::Request request{"POST",
                               outbox.webhook.path.empty() ? "/" : outbox.webhook.path,
                               {{"content-type", "application/json"}},
                               outbox.bodies.front()};
    lock.unlock();
    const unsigned status = net::fetch(outbox.webhook, request, net::kPatience, true).status;
    if (status >= 500 || status == 429)
      throw Error(kPeerFailed, fmt::format("it answered with HTTP status {}", status));
    if (status >= 300)
      log::warning("the webhook at {} refused an alarm with HTTP status {}", outbox.webhook.place(), status);
    lock.lock();
  }
}

}  // namespace cairn::service
