// The receiving end: it keeps a copy of the trail and its loads, purges them as Extract would, and reports what is
// synced and what its Replicats have done.
#include <map>

#include "common/deployment/group.h"
#include "common/text.h"
#include "trail/path/messages.h"
#include "trail/path/session.h"
#include "trail/retention.h"
#include "trail/writer.h"

namespace cairn::trail {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeavySyncInterval = 20ms;
// While there is news. A load's sender waits for it.
constexpr auto kReportInterval = 60ms;
constexpr auto kIdleInterval = 1s;
constexpr WriterRole kCopier{.copies = true};

class Receiver {
 public:
  Receiver(const PathSession& session, net::Link& link, LinkGauge& gauge)
      : session_(session),
        trail_(session.trail),
        link_(link),
        gauge_(gauge),
        retention_(retention_of(session.deployment, trail_, session.retention)) {
    writers_.try_emplace({}, trail_, WriterLimits{}, kCopier);
    for (const Load& load : Load::all(trail_)) open_lanes(load);
  }

  [[noreturn]] void run() {
    Hello hello{.incarnation = writer({}).mark().incarnation, .selection = session_.selection, .places = places()};
    for (const auto& [id, load] : loads_) hello.loads.push_back(id);
    const Hello sender = greet(link_, hello, trail_);
    incarnation_ = sender.incarnation;
    encrypts_ = sender.encrypts || session_.encrypts;
    const PathSelection& selection = sender.selection.filters() ? sender.selection : session_.selection;
    selection.tables();  // refuses patterns that a Replicat could not read
    save_received_selection(trail_, selection);
    while (true) {
      const auto due = reported_ + (has_news() ? kReportInterval : kIdleInterval);
      const auto wait = std::chrono::ceil<std::chrono::milliseconds>(due - SteadyClock::now());
      const auto bytes = link_.receive(unsynced_since_ ? 0ms : std::max(wait, 0ms));
      if (bytes) take(*bytes);
      if (unsynced_since_ && (!bytes || SteadyClock::now() - *unsynced_since_ >= kHeavySyncInterval)) sync();
      if (bytes || gauge_.state.received != writer({}).mark().last_transaction) {
        gauge_.state.received = writer({}).mark().last_transaction;
        gauge_.heard();
      }
      if (SteadyClock::now() >= due) report();
    }
  }

 private:
  Writer& writer(StreamId stream) {
    const auto found = writers_.find(stream);
    if (found == writers_.end()) throw Malformed("a stream is unknown");
    return found->second;
  }

  void open_lanes(const Load& load) {
    const LoadRequest request = load.request().value();
    for (std::uint32_t lane = 0; lane < request.lanes(); ++lane)
      writers_.try_emplace({load.id(), lane}, load.lane(lane), WriterLimits{}, kCopier);
    loads_.emplace(load.id(), PendingLoad{load, request});
  }

  void take(std::string_view bytes) {
    gauge_.state.bytes += bytes.size();
    ByteReader in(bytes);
    switch (take_kind(in, link_)) {
      case Say::frames: return take_frames(in);
      case Say::segment: return take_segment(parse_struct<SegmentStart>(in.rest()));
      case Say::file: return take_file(in);
      case Say::load: return take_load(parse_struct<LoadOffer>(in.rest()));
      case Say::end: return take_end(parse_struct<SenderEnd>(in.rest()));
      default: throw Malformed("a message is of no known kind");
    }
  }

  void take_segment(const SegmentStart& start) {
    if (start.stream.load == 0 && (start.header.incarnation != incarnation_ || incarnation_ == 0))
      throw Malformed("a segment is of another trail");
    const bool has_first_load = !loads_.empty() && loads_.begin()->second.request.is_first;
    if (start.stream.load == 0 && !writer({}).source() && !has_first_load && exists(trail_.load_demand())) {
      throw Error(kWrongState, fmt::format("flow {} awaits a load, and its sender has none for it", trail_.name()),
                  "Changes alone would leave the target without the rows that the source had before.",
                  fmt::format("{} If the target has those rows, give --no-load to both.", kBeginAnew));
    }
    if (start.stream.load != 0 && !writer(start.stream).source() && start.header.number != 0) {
      throw Error(kSegmentMissing, fmt::format("the start of load {} went to another receiver", start.stream.load), "",
                  kBeginAnew);
    }
    writer(start.stream).copy_segment(start.header, start.encrypted || encrypts_);
  }

  void take_frames(ByteReader in) {
    const std::uint64_t load = in.varint();
    Writer& copy = writer({load, static_cast<std::uint32_t>(in.varint())});
    while (!in.empty()) {
      const FrameSummary summary = take_summary(in);
      const auto records_size = in.fixed<std::uint32_t>();
      const Packed packed{in.string(), records_size};
      const bool is_stamped = summary.is_heartbeat && packed.bytes.size() == records_size;
      copy.copy_frame(summary, is_stamped ? stamped(packed.bytes) : packed);
    }
    if (!unsynced_since_) unsynced_since_ = SteadyClock::now();
    active_ = SteadyClock::now();
  }

  Packed stamped(std::string_view records) {
    Heartbeat beat = heartbeat_in(records);
    beat.stamps.push_back({session_.name, now()});
    beat_.clear();
    put_heartbeat(beat_, beat);
    return {beat_, static_cast<std::uint32_t>(beat_.size())};
  }

  // Only the last may change once Replicat can see the load, since Replicat makes the others safe to use.
  void take_file(ByteReader in) {
    const std::uint64_t id = in.varint();
    const std::uint64_t file = in.varint();
    if (file >= kLoadFiles.size() || (loads_.contains(id) && file + 1 < kLoadFiles.size()))
      throw Malformed("a file is out of place");
    replace_file(Load::prepare_copy(trail_, id).folder() / kLoadFiles[file], in.rest());
  }

  void take_load(LoadOffer offer) {
    LoadRequest& request = offer.request;
    if (offer.id == 0 || loads_.contains(offer.id) || request.effort.workers > kMaxWorkers)
      throw Malformed("a load is out of place");
    const auto names = replicats();
    const std::string usual = trail_.name() + "_rp";
    if (names.size() > 1 && !contains(names, usual)) {
      throw Error(kWrongState, fmt::format("a load has arrived, and trail {} has several Replicats", trail_.name()), "",
                  fmt::format("Name the one that is to take it {}.", usual));
    }
    request.replicat = names.size() == 1 ? names.front() : usual;
    request.path.clear();
    request.arrival = Arrival::unchecked;
    const Load load = Load::prepare_copy(trail_, offer.id);
    load.publish(request);
    open_lanes(load);
  }

  void take_end(const SenderEnd& end) {
    gauge_.state.written = end.transaction;
    gauge_.state.told = now();
    // It stays, so that Replicat never takes its tables for whole.
    for (const auto& [id, pending] : loads_) {
      if (contains(end.loads, id) || pending.load.effect()) continue;
      throw Error(kSegmentMissing, fmt::format("the sender has given up load {}, which is not finished", id),
                  "Its path was deleted, or another receiver has taken it.", kBeginAnew);
    }
    std::erase_if(writers_,
                  [&](const auto& known) { return known.first.load != 0 && !contains(end.loads, known.first.load); });
    std::erase_if(loads_, [&](const auto& known) {
      if (contains(end.loads, known.first)) return false;
      known.second.load.erase();
      return true;
    });
  }

  void sync() {
    for (auto& [stream, copy] : writers_) copy.sync();
    unsynced_since_.reset();
  }

  std::vector<std::string> replicats() const {
    std::vector<std::string> names;
    for (const std::string& name : reader_names(trail_)) {
      const auto group = find_group(session_.deployment, name);
      if (group && group->kind == GroupKind::replicat) names.push_back(name);
    }
    return names;
  }

  static std::uint64_t applied(const Trail& trail, const PendingLoad& pending) {
    return find_reader(trail, pending.request.replicat).value_or(ReaderPosition{}).transaction;
  }

  std::vector<StreamPlace> places() const {
    std::vector<StreamPlace> found;
    for (const auto& [stream, copy] : writers_) {
      if (!copy.source()) continue;
      found.push_back({stream, copy.segment(), copy.frames_in_segment(), copy.last_transaction(), copy.csn()});
      if (stream.load == 0) continue;
      const PendingLoad& pending = loads_.at(stream.load);
      found.back().applied = applied(pending.load.lane(stream.lane), pending);
    }
    return found;
  }

  bool has_news() const { return !loads_.empty() || SteadyClock::now() - active_ < kIdleInterval / 4; }

  void report() {
    sync();
    for (auto& [id, pending] : loads_) {
      if (!find_reader(trail_, pending.request.replicat))
        pending.request = pending.load.request().value();  // it may be adopted
    }
    Report report{places()};
    for (const auto& [id, pending] : loads_)
      report.loads.push_back({id, applied(trail_, pending), pending.load.effect()});
    for (const std::string& name : replicats()) {
      const ProcessStatus& status =
          report.replicats.emplace_back(FarReplicat{name, read_status(session_.deployment, name)}).status;
      if (status.connected && status.durable_transaction < gauge_.state.received) active_ = SteadyClock::now();
    }
    link_.send(message(Say::report, report));
    reported_ = SteadyClock::now();
    for (const StreamPlace& place : report.places) {
      if (place.applied > 0)
        purge_through(loads_.at(place.stream.load).load.lane(place.stream.lane), place.applied, {});
    }
    if (reported_ - purged_ < kIdleInterval) return;
    purge(trail_, retention_);
    purged_ = reported_;
  }

  const PathSession& session_;
  const Trail& trail_;
  net::Link& link_;
  LinkGauge& gauge_;
  Retention retention_;
  std::uint64_t incarnation_ = 0;
  bool encrypts_ = false;
  std::map<StreamId, Writer> writers_;
  std::map<std::uint64_t, PendingLoad> loads_;
  std::string beat_;
  std::optional<SteadyClock::time_point> unsynced_since_;
  SteadyClock::time_point active_;
  SteadyClock::time_point reported_;
  SteadyClock::time_point purged_;
};

}  // namespace

void receive_trail(const PathSession& session, net::Link& link, LinkGauge& gauge) {
  Receiver(session, link, gauge).run();
}

}  // namespace cairn::trail
