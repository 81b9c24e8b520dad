// The sending end: the trail's frames, and the files and lanes of the loads that are for this path. What the far
// Replicat has applied of a load is written beside it as if that Replicat ran here, so Extract knows no difference.
#include <map>

#include "common/text.h"
#include "common/watch.h"
#include "trail/path/session.h"
#include "trail/path/tail.h"
#include "trail/retention.h"

namespace cairn::trail {
namespace {

using namespace std::chrono_literals;

constexpr auto kLookInterval = 500ms;
constexpr auto kHoldInterval = 1s;

struct SentLoad {
  Load load;
  std::vector<Tail> lanes;
  std::string described;
};

class Sender {
 public:
  Sender(const PathSession& session, net::Link& link, LinkGauge& gauge)
      : session_(session), trail_(session.trail), link_(link), gauge_(gauge) {}

  [[noreturn]] void run() {
    link_.limit_messages(net::kMaxBodyBytes);
    if (trail_.mark().awaits_sender())
      throw Error(kPeerFailed, fmt::format("nothing of trail {} has arrived to be sent on", trail_.name()));
    receiver_ = greet(
        link_,
        {.incarnation = trail_.mark().incarnation, .selection = session_.selection, .encrypts = session_.encrypts},
        trail_);
    // A new Replicat would apply again what the old one has, or begin without the first load.
    if (receiver_.incarnation == 0 && has_delivered(trail_, session_.name)) {
      throw Error(kOtherTrail,
                  fmt::format("the receiver no longer has what path {} has delivered of trail {}", session_.name,
                              trail_.name()),
                  "Sending it again could apply transactions twice.", kBeginAnew);
    }
    const PathSelection& selection = session_.selection.filters() ? session_.selection : receiver_.selection;
    if (selection.filters()) tables_ = selection.tables();
    watch_.add(trail_.mark_path());
    Tail tail(trail_, {}, place_of({}), tables_);
    while (true) {
      watch_.clear();
      gauge_.state.written = tail.look().last_transaction;
      bool involves_loads = SteadyClock::now() - looked_ >= kLookInterval;
      const auto frames = tail.next(involves_loads);
      // After the mark was read, so that no frame overtakes the request that came before it.
      if (involves_loads) look_at_loads();
      if (frames) send(*frames);
      const bool is_busy = send_lanes() || frames;
      for (auto news = link_.receive(is_busy ? 0ms : kLookInterval, is_busy ? -1 : watch_.descriptor()); news;
           news = link_.receive(0ms)) {
        take(*news);
      }
    }
  }

 private:
  std::optional<StreamPlace> place_of(StreamId stream) const {
    const auto found = std::ranges::find(receiver_.places, stream, &StreamPlace::stream);
    return found == receiver_.places.end() ? std::nullopt : std::optional(*found);
  }

  void send(const std::string& bytes) {
    link_.send(bytes);
    gauge_.state.bytes += bytes.size();
  }

  // Extract erases a load once it has taken effect, whatever is being done with it here.
  static void unless_erased(const Load& load, const std::function<void()>& action) {
    try {
      action();
    } catch (const std::exception&) {
      if (current_error().code == kPeerUnreachable || load.request()) throw;
    }
  }

  void look_at_loads() {
    SenderEnd end{gauge_.state.written};
    for (const Load& load : Load::all(trail_)) {
      unless_erased(load, [&] {
        if (!loads_.contains(load.id())) offer(load);
        if (!loads_.contains(load.id())) return;
        end.loads.push_back(load.id());
        const Path described = load.folder() / kLoadFiles.back();
        std::string& sent = loads_.at(load.id()).described;
        if (std::string text = exists(described) ? read_file(described) : ""; text != sent)
          send_file(load, kLoadFiles.size() - 1, sent = std::move(text));
      });
    }
    if (std::erase_if(loads_, [&](const auto& known) { return !contains(end.loads, known.first); }) > 0 ||
        looked_ == SteadyClock::time_point{}) {
      erase_stray_far_readers(trail_);
    }
    session_.on_progress(gauge_.state);  // which may end it, whether or not the receiver reports
    send(message(Say::end, end));
    looked_ = SteadyClock::now();
  }

  void offer(const Load& load) {
    const auto request = load.request();
    if (!request || request->path != session_.name) return;
    if (!contains(receiver_.loads, load.id())) {
      for (std::size_t file = 0; file + 1 < kLoadFiles.size(); ++file) {
        if (const Path path = load.folder() / kLoadFiles[file]; exists(path)) send_file(load, file, read_file(path));
      }
      send(message(Say::load, LoadOffer{load.id(), *request}));
    }
    SentLoad sent{load};
    sent.lanes.reserve(request->lanes());
    for (std::uint32_t lane = 0; lane < request->lanes(); ++lane) {
      watch_.add(load.lane(lane).mark_path());
      sent.lanes.emplace_back(load.lane(lane), StreamId{load.id(), lane}, place_of({load.id(), lane}), tables_);
    }
    loads_.emplace(load.id(), std::move(sent));
  }

  void send_file(const Load& load, std::size_t file, std::string_view contents) {
    std::string bytes(1, static_cast<char>(Say::file));
    put_varint(bytes, load.id());
    put_varint(bytes, file);
    send(bytes.append(contents));
  }

  bool send_lanes() {
    bool has_sent = false;
    for (auto& [id, sent] : loads_) {
      unless_erased(sent.load, [&, &lanes = sent.lanes] {
        for (Tail& lane : lanes) {
          lane.look();
          bool unused = false;
          const auto frames = lane.next(unused);
          if (frames) send(*frames);
          has_sent |= frames.has_value();
        }
      });
    }
    return has_sent;
  }

  void take(std::string_view bytes) {
    ByteReader in(bytes);
    if (take_kind(in, link_) != Say::report) throw Malformed("a message is of no known kind");
    auto report = parse_struct<Report>(in.rest());
    for (const StreamPlace& place : report.places) take_place(place);
    for (const LoadNews& news : report.loads) {
      if (!loads_.contains(news.id)) continue;
      const Load& load = loads_.at(news.id).load;
      unless_erased(load, [&] {
        if (news.effect && news.effect != load.effect()) load.note_effect(*news.effect);
        save_if_moved(trail_, load.far_reader(), {news.applied});
      });
    }
    gauge_.state.replicats = std::move(report.replicats);
    gauge_.heard();
  }

  void take_place(const StreamPlace& place) {
    if (place.stream.load == 0) {
      gauge_.state.received = place.transaction;
      if (SteadyClock::now() - held_ < kHoldInterval) return;
      save_if_moved(trail_, session_.name, {place.transaction, true, place.segment});
      held_ = SteadyClock::now();
    } else if (loads_.contains(place.stream.load)) {
      const Load& load = loads_.at(place.stream.load).load;
      // Until its Replicat has gone on, a lane cannot be purged anyway.
      unless_erased(load, [&] {
        const Trail lane = load.lane(place.stream.lane);
        if (find_reader(lane, load.far_reader()).value_or(ReaderPosition{}).transaction != place.applied)
          save_reader(lane, load.far_reader(), {place.applied, true, place.segment});
      });
    }
  }

  // One that has been deleted stays so.
  static void save_if_moved(const Trail& trail, const std::string& reader, const ReaderPosition& position) {
    const auto known = find_reader(trail, reader);
    if (known && (known->transaction != position.transaction || known->segment != position.segment))
      save_reader(trail, reader, position);
  }

  const PathSession& session_;
  const Trail& trail_;
  net::Link& link_;
  LinkGauge& gauge_;
  Hello receiver_;
  std::optional<TableSelection> tables_;
  FileWatch watch_;
  std::map<std::uint64_t, SentLoad> loads_;
  SteadyClock::time_point looked_;
  SteadyClock::time_point held_;
};

}  // namespace

void send_trail(const PathSession& session, net::Link& link, LinkGauge& gauge) { Sender(session, link, gauge).run(); }

}  // namespace cairn::trail
