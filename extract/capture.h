// What every source feeds: it keeps the wanted tables, writes the trail, and reports what is durable.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <vector>

#include <set>

#include "common/mapping/captured_form.h"
#include "common/process/monitor.h"
#include "extract/gate.h"
#include "extract/overlap.h"
#include "trail/writer.h"

namespace cairn::extract {

class Capture {
 public:
  Capture(trail::Writer& writer, const Parameters& parameters, Monitor& monitor, Gate& gate);
  const Parameters& parameters() const { return parameters_; }
  const TableSelection& selection() const { return parameters_.tables; }
  // The source must sleep on this, so that it attends to the gate.
  Wakeup& wakeup() { return gate_.wakeup(); }

  // The connection has ended: abandons its open transaction, and syncs those before it.
  void disconnected();

  std::optional<trail::SourceIdentity> trail_source() const { return writer_.source(); }
  // The source seems to continue the trail, and has been told that it may discard its log up to `confirmed`.
  void connected(const trail::SourceIdentity& source, Csn start, Csn confirmed);
  // The source must send every commit that begins here or later, also those that the trail has.
  Csn resume_at() const { return overlap_.proven() ? csn() : overlap_.start(); }

  // The source's catalog tells only today's names, and a change may be older than a DETACH PARTITION or a rename.
  void remember(const std::vector<CapturedTable>& tables);
  // One that is `followed` is wanted whatever it is called by now.
  void define(TableDef table, bool followed = false);
  void schema_change(const SchemaChange& change);
  // While the source is connected, this gives the keys, indexes and all else that follows tables' rows, as they are at
  // this place in its log.
  void describe_with(std::function<std::string(const std::set<TableId>&)> describe) {
    describe_parts_ = std::move(describe);
  }
  // Comes before begin(), and may wait. Every commit up to `follows` has been sent, and this one's CSN is greater.
  void pass_gate(Csn follows, const std::function<void()>& keep_alive);
  void begin(const trail::Landmark& commit);
  void origin(std::string_view name) { origin_ = name; }
  void change(TableId table, const Change& change);
  void truncate(std::span<const TableId> tables);
  void beat_with(std::function<HeartbeatSettings()> settings) { heartbeat_settings_ = std::move(settings); }
  // The transaction that is being sent is one.
  void heartbeat(std::uint64_t tracer, std::string_view database);
  // `has_changes` counts those that were not passed on.
  void commit(Csn csn, bool has_changes);
  // The source has sent every commit up to `csn`.
  void reached(Csn csn);
  // Sequence values are a transaction of their own.
  bool takes_sequences() { return overlap_.proven() && !source_in_transaction_ && !gate_.holds_at_goal(); }
  void sequences(std::span<const SequenceValue> values);
  // Whether a load's step or a schema change has been written since the last call.
  bool may_have_new_sequences() { return std::exchange(may_have_new_sequences_, false); }

  // Makes all commits durable and visible to readers.
  void sync();
  // The same under heavy traffic, where it is worth doing only now and then.
  void sync_if_due();
  // The same before sleeping, unless all that is new is the start of a transaction whose end is about to follow.
  void rest();
  // The same as sync(), and records idle progress too, so that the source may discard its log up to there.
  void checkpoint();

  Csn csn() const { return writer_.csn(); }
  // What the source may be told. Zero until it has proved to continue the trail.
  Csn durable_csn() const { return overlap_.proven() ? durable_csn_ : Csn{}; }

 private:
  struct Table {
    OperationCounts* counts = nullptr;  // null if it is not wanted
    std::shared_ptr<const mapping::Reshape> reshape;
    bool takes_truncates = false;
  };

  void admit(const Table& table, Operation operation);
  void begin_own();
  void commit_own(Csn csn);
  void pass_landmark(Csn csn);
  void arrive_at_gate(Csn csn);

  trail::Writer& writer_;
  const Parameters& parameters_;
  Monitor& monitor_;
  Gate& gate_;
  std::function<std::string(const std::set<TableId>&)> describe_parts_;
  boost::unordered_flat_map<TableId, TableDef> first_names_;
  boost::unordered_flat_map<TableId, Table> tables_;
  mapping::Workspace workspace_;

  Overlap overlap_;
  trail::Landmark sending_;
  trail::Landmark sent_;
  bool source_in_transaction_ = false;
  bool may_have_new_sequences_ = false;
  Timestamp commit_time_{};
  std::string origin_;
  std::function<HeartbeatSettings()> heartbeat_settings_ = [] { return HeartbeatSettings{}; };
  std::optional<Heartbeat> beat_;
  Tally open_;
  Tally committed_;
  std::optional<Commit> last_commit_;
  Csn reached_{};
  Csn durable_csn_{};
  SteadyClock::time_point synced_;
};

}  // namespace cairn::extract
