// What the two ends of a path say to each other. docs/trail-format.md specifies it.
//
// A *stream* is the trail, or a lane of one of its loads. The receiver's copy has the same segments and frames, so a
// place in it is a segment and a number of frames, whatever was filtered out of them.
#pragma once

#include "common/net/link.h"
#include "common/process/status_record.h"
#include "trail/load_record.h"
#include "trail/path/peer.h"
#include "trail/path/selection.h"
#include "trail/segment.h"

namespace cairn::trail {

inline constexpr int kPathVersion = 1;

// Each message's first byte.
enum class Say : char {
  hello = 'H',
  failure = 'E',
  // The sender.
  file = 'F',
  load = 'L',
  end = 'P',
  segment = 'S',
  frames = 'D',
  // The receiver.
  report = 'R',
};

struct StreamId {
  std::uint64_t load = 0;  // 0 for the trail itself
  std::uint32_t lane = 0;

  auto operator<=>(const StreamId&) const = default;
};

// Of a stream that has a segment.
struct StreamPlace {
  StreamId stream;
  std::uint32_t segment = 0;
  std::uint64_t frames = 0;
  std::uint64_t transaction = 0;
  Csn csn{};
  std::uint64_t applied = 0;  // of a lane
};

struct Hello {
  int version = kPathVersion;
  std::uint64_t incarnation = 0;  // 0 from a receiver that has nothing
  PathSelection selection;        // from the end that has connected
  bool encrypts = false;          // the copy is to be encrypted even where the original is not
  std::vector<StreamPlace> places;
  std::vector<std::uint64_t> loads;  // that the receiver has the request of
};

struct LoadOffer {
  std::uint64_t id = 0;
  LoadRequest request;
};

struct SenderEnd {
  std::uint64_t transaction = 0;
  std::vector<std::uint64_t> loads;  // any other is over
};

struct SegmentStart {
  StreamId stream;
  SegmentHeader header;
  bool encrypted = false;
};

struct LoadNews {
  std::uint64_t id = 0;
  std::uint64_t applied = 0;  // of the trail, by its Replicat
  std::optional<std::uint64_t> effect;
};

struct Report {
  std::vector<StreamPlace> places;  // all synced
  std::vector<LoadNews> loads;
  std::vector<FarReplicat> replicats;
};

// Those of a load's folder that Replicat needs.
inline constexpr std::array kLoadFiles{"schema.dump", "schema", "described"};

BOOST_DESCRIBE_STRUCT(FarReplicat, (), (name, status))
BOOST_DESCRIBE_STRUCT(StreamId, (), (load, lane))
BOOST_DESCRIBE_STRUCT(StreamPlace, (), (stream, segment, frames, transaction, csn, applied))
BOOST_DESCRIBE_STRUCT(Hello, (), (version, incarnation, selection, encrypts, places, loads))
BOOST_DESCRIBE_STRUCT(LoadOffer, (), (id, request))
BOOST_DESCRIBE_STRUCT(SenderEnd, (), (transaction, loads))
BOOST_DESCRIBE_STRUCT(SourceIdentity, (), (engine, server, database, history))
BOOST_DESCRIBE_STRUCT(Progress, (), (last_transaction, inside_transaction))
BOOST_DESCRIBE_STRUCT(Landmark, (), (position, time))
BOOST_DESCRIBE_STRUCT(SegmentHeader, (), (incarnation, number, follows, follows_csn, landmark, created, source))
BOOST_DESCRIBE_STRUCT(SegmentStart, (), (stream, header, encrypted))
BOOST_DESCRIBE_STRUCT(LoadNews, (), (id, applied, effect))
BOOST_DESCRIBE_STRUCT(Report, (), (places, loads, replicats))

template <class Struct>
std::string message(Say kind, const Struct& content) {
  return static_cast<char>(kind) + boost::json::serialize(to_json(content));
}

// Takes the first byte, and throws a failure that the message tells of.
Say take_kind(ByteReader& in, const net::Link& link);
// Returns the other end's, once its version and trail are known to fit.
Hello greet(net::Link& link, const Hello& own, const Trail& trail);

}  // namespace cairn::trail
