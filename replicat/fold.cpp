#include "replicat/fold.h"

#include <xxhash.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "common/text.h"

namespace cairn::replicat {
namespace {

constexpr std::size_t kMostArenaBytes = 24 << 20;

struct HashBytes {
  using is_avalanching = void;
  std::size_t operator()(std::string_view bytes) const { return XXH3_64bits(bytes.data(), bytes.size()); }
};

template <class Mapped>
using BytesMap = boost::unordered_flat_map<std::string_view, Mapped, HashBytes>;

// Whether the two can be images of one row.
bool agree(Row one, Row other) {
  for (ByteReader left(one), right(other); !left.empty();) {
    const Value a = take_value(left);
    const Value b = take_value(right);
    if (!a.unchanged() && !b.unchanged() && a != b) return false;
  }
  return true;
}

bool can_replace(const Route& route, const NetChange& row) { return route.fills_row && !has_unchanged(row.after); }

void replace(const NetChange& row, NetChanges& result) {
  if (!row.before.empty()) result.deletes.push_back({row.before, {}, row.old_key, {}});
  if (!row.after.empty()) result.inserts.push_back({{}, row.after, {}, row.new_key});
}

class KeyedFold {
 public:
  KeyedFold(const Route& route, Arena& arena)
      : route_(route),
        arena_(arena),
        key_is_contiguous_(route.key.back() - route.key.front() + 1 == route.key.size()),
        key_is_source_key_(!route.source->full_images &&
                           std::ranges::count(route.source->columns, true, &Column::logged) == std::ssize(route.key)) {}

  std::optional<NetChanges> run(std::span<const Change* const> changes) {
    NetChanges result{&route_};
    if (std::ranges::all_of(changes, [](const Change* change) { return change->operation == Operation::insert; })) {
      result.inserts.reserve(changes.size());
      for (const Change* change : changes) result.inserts.push_back({{}, change->after, {}, key_of(change->after)});
      return result;
    }
    live_.reserve(changes.size());
    rows_.reserve(changes.size());
    for (const Change* change : changes) {
      if (!follow(*change)) return std::nullopt;
    }
    for (const NetChange& row : rows_) classify(row, result);
    pair_up(result);
    for (auto* rows : {&result.deletes, &result.updates}) {
      if (!std::ranges::is_sorted(*rows, {}, &NetChange::old_key)) std::ranges::sort(*rows, {}, &NetChange::old_key);
    }
    return result;
  }

 private:
  // The key's encoded values, one after the other.
  std::string_view key_of(Row row) {
    ByteReader values(row);
    std::size_t column = 0;
    const auto seek = [&](std::size_t wanted) {
      for (; column < wanted; ++column) take_value(values);
      return values.rest().data();
    };
    if (key_is_contiguous_) return {seek(route_.key.front()), seek(route_.key.back() + 1)};
    scratch_.clear();
    for (const std::size_t part : route_.key) scratch_ += std::string_view{seek(part), seek(part + 1)};
    return arena_.keep(scratch_);
  }

  // Returns false if folding must be given up, as when two rows hold one key at the same time.
  bool follow(const Change& change) {
    const auto fresh = static_cast<std::uint32_t>(rows_.size());
    if (change.operation == Operation::insert) {
      rows_.push_back({{}, change.after, {}, key_of(change.after)});
      return live_.emplace(rows_.back().new_key, fresh).second;
    }
    const std::string_view key = key_of(change.locator());
    const auto [entry, first_seen] = live_.try_emplace(key, fresh);
    const std::uint32_t index = entry->second;
    if (first_seen) rows_.push_back({change.locator(), {}, key, {}});
    NetChange& row = rows_[index];
    if (!first_seen && !key_is_source_key_ && !change.before.empty() && !agree(row.after, change.before)) return false;

    if (change.operation == Operation::remove) {
      row.after = {};
      live_.erase(entry);
      return true;
    }
    if (first_seen || !has_unchanged(change.after)) {
      row.after = change.after;
    } else if (!merge(row, change.after)) {
      return false;
    }
    row.new_key = change.before.empty() ? key : key_of(row.after);
    if (row.new_key == key) return true;
    live_.erase(entry);
    return live_.emplace(row.new_key, index).second;
  }

  // A large value that many updates leave alone is copied for each of them, so there is a limit to it.
  bool merge(NetChange& row, Row newer) {
    scratch_.clear();
    put_merged(scratch_, row.after, newer);
    if (arena_.bytes() + scratch_.size() > kMostArenaBytes) return false;
    row.after = arena_.keep(scratch_);
    return true;
  }

  // Keys that swap or shift would collide in one UPDATE, but not as deletes followed by inserts.
  void classify(const NetChange& row, NetChanges& result) const {
    const bool both = !row.before.empty() && !row.after.empty();
    if (both && (row.old_key == row.new_key || !can_replace(route_, row))) return result.updates.push_back(row);
    replace(row, result);
  }

  // One update costs the target less than a delete and an insert of the same key.
  void pair_up(NetChanges& result) const {
    if (result.deletes.empty() || result.inserts.empty() || !route_.fills_row || route_.has_hidden_dependencies())
      return;
    for (std::size_t column = 0; column < route_.columns.size(); ++column) {
      if (route_.target_column(column).immutable && !contains(route_.key, column)) return;
    }
    BytesMap<NetChange*> deleted(result.deletes.size());
    for (NetChange& row : result.deletes) deleted.emplace(row.old_key, &row);
    std::erase_if(result.inserts, [&](const NetChange& row) {
      const auto found = deleted.find(row.new_key);
      if (found == deleted.end()) return false;
      result.updates.push_back({std::exchange(found->second->before, {}), row.after, row.new_key, row.new_key});
      return true;
    });
    std::erase_if(result.deletes, [](const NetChange& row) { return row.before.empty(); });
  }

  const Route& route_;
  Arena& arena_;
  bool key_is_contiguous_;
  bool key_is_source_key_;  // so the source guarantees that it is unique
  std::vector<NetChange> rows_;
  BytesMap<std::uint32_t> live_;  // current key to place in rows_
  std::string scratch_;
};

// Without a key a table is a multiset, and all that matters is how many copies of each row come or go.
std::optional<NetChanges> fold_keyless(const Route& route, std::span<const Change* const> changes) {
  BytesMap<std::int64_t> surplus;
  for (const Change* change : changes) {
    if (change->operation == Operation::insert) continue;
    if (!route.fills_row) return std::nullopt;
    --surplus[change->before];
  }
  NetChanges result{&route};
  for (const Change* change : changes) {
    if (change->operation == Operation::remove) continue;
    const auto owed = surplus.empty() ? surplus.end() : surplus.find(change->after);
    if (owed != surplus.end() && owed->second < 0) {
      ++owed->second;
    } else {
      result.inserts.push_back({{}, change->after});
    }
  }
  for (const auto& [row, copies] : surplus) result.deletes.insert(result.deletes.end(), -copies, {row});
  return result;
}

}  // namespace

std::optional<NetChanges> fold(const Route& route, std::span<const Change* const> changes, Arena& arena) {
  if (route.columns.empty()) return std::nullopt;
  return route.key.empty() ? fold_keyless(route, changes) : KeyedFold(route, arena).run(changes);
}

void replace_updates(NetChanges& changes) {
  std::erase_if(changes.updates, [&](const NetChange& row) {
    if (!can_replace(*changes.route, row)) return false;
    replace(row, changes);
    return true;
  });
}

}  // namespace cairn::replicat
