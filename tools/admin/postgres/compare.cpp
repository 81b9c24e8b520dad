#include "tools/admin/postgres/compare.h"

#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <numeric>

#include "common/postgres/sql.h"
#include "common/text.h"
#include "common/threads.h"
#include "extract/postgres/catalog.h"
#include "replicat/postgres/catalog.h"
#include "tools/admin/postgres/mapped_rows.h"
#include "tools/admin/postgres/row_hashes.h"

namespace cairn::admin {
namespace {

using Record = postgres::Result::Record;
using Kind = RowDifference::Kind;

constexpr std::uint64_t kSumModulus = std::uint64_t{1} << 62;
constexpr std::size_t kMostBuckets = 1 << 17;
constexpr int kMostBits = 48;
constexpr std::size_t kMostNamedBytes = 32 << 20;

struct Sum {
  std::uint64_t rows = 0;
  std::uint64_t hashes = 0;
  bool operator==(const Sum&) const = default;
};

// One table that holds rows itself.
struct Part {
  std::size_t pair;
  RowHashes hashes;
  std::string within;            // a further condition
  const Feed* mapped = nullptr;  // if its rows are mapped here
};

// A pair on its way to a report. Its suspects are the buckets, of `bits` bits, that may differ.
struct Inquiry {
  TableReport report;
  std::vector<std::size_t> columns;  // of the target, that are compared
  int bits = 0;
  std::vector<std::uint64_t> suspects;
  std::uint64_t suspect_rows = 0;
  boost::unordered_flat_map<std::uint64_t, std::array<Sum, 2>> sums;
  std::array<std::vector<std::size_t>, 2> parts;
  bool disturbed = false;
};

std::uint64_t mask_of(int bits) { return (std::uint64_t{1} << bits) - 1; }

std::vector<std::size_t> target_columns(const replicat::Route& route, std::vector<std::size_t> columns) {
  for (std::size_t& column : columns) column = route.columns[column];
  return columns;
}

class Comparer {
 public:
  Comparer(postgres::Snapshot& source, postgres::Snapshot& target, const CompareOptions& options, std::stop_token stop)
      : snapshots_{&source, &target}, options_(options), stop_(std::move(stop)), hashers_(options.effort.workers) {}

  Comparison run(std::span<const TablePair> pairs) {
    Comparison comparison;
    try {
      find_parts(pairs);
    } catch (const Error& error) {
      if (error.code != kTableDisturbed) throw;
      return {{}, error};
    }
    std::vector<std::size_t> all(pairs.size());
    std::iota(all.begin(), all.end(), 0);
    sum_buckets(all, 0);
    for (const std::size_t pair : all) {
      Inquiry& inquiry = inquiries_[pair];
      const auto [source, target] = inquiry.sums[0];
      inquiry.report.source_rows = source.rows;
      inquiry.report.target_rows = target.rows;
      inquiry.report.equal = source == target;
      inquiry.report.all_named = inquiry.report.equal || !options_.counts_only;
      if (!inquiry.report.equal && !options_.counts_only) name_differences(pair);
      if (!inquiry.disturbed) comparison.reports.push_back(std::move(inquiry.report));
    }
    comparison.disturbance = disturbance_;
    return comparison;
  }

 private:
  using Query = std::function<std::string(const Part&, Side, const std::string& rows)>;

  void find_parts(std::span<const TablePair> pairs) {
    std::array<std::map<TableId, std::vector<Part>>, 2> wanted;
    for (const TablePair& pair : pairs) {
      const std::size_t place = inquiries_.size();
      Inquiry& inquiry = inquiries_.emplace_back();
      const std::vector<std::size_t> key = begin_inquiry(pair, inquiry);
      const auto hashes = [&](const replicat::Route& route, Side side) {
        return row_hashes(route, route_columns(route, inquiry.columns), route_columns(route, key), side);
      };
      const RowHashes on_target = hashes(pair.route(), kTarget);
      const bool is_mapped = std::ranges::any_of(pair.feeds, &Feed::is_reshaped);
      for (const Feed& feed : pair.feeds) {
        wanted[kSource][feed.source->def.id].push_back(
            {place, is_mapped ? on_target : hashes(*feed.route, kSource), "", is_mapped ? &feed : nullptr});
      }
      const std::string within = within_shares(pair.feeds);
      for (const TableId leaf : leaves(pair.route())) wanted[kTarget][leaf].push_back({place, on_target, within});
    }
    for (const Side side : {kSource, kTarget}) {
      std::vector<TableId> ids;
      for (const auto& [id, parts] : wanted[side]) ids.push_back(id);
      for (const StoredTable& table : snapshots_[side]->stored(ids)) {
        const auto found = wanted[side].extract(table.id);
        for (Part& part : found.mapped()) {
          if (table.rewritten) give_up(part.pair, postgres::disturbed(table.name.text()));
          inquiries_[part.pair].parts[side].push_back(parts_[side].size());
          parts_[side].push_back(std::move(part));
          stored_[side].push_back(table);
        }
      }
      for (const auto& [id, parts] : wanted[side]) {
        for (const Part& part : parts)
          give_up(part.pair, {kTableDisturbed, inquiries_[part.pair].report.name.text() + " has been dropped"});
      }
    }
  }

  // Returns the target's columns that name a row.
  static std::vector<std::size_t> begin_inquiry(const TablePair& pair, Inquiry& inquiry) {
    const replicat::Route& route = pair.route();
    TableReport& report = inquiry.report = {.name = route.target->name, .sources = pair.sources};
    for (std::size_t place = 0; place < route.target->columns.size(); ++place) {
      const auto gives = [&](const Feed& feed) { return contains(feed.route->columns, place); };
      const auto decides = [&](const Feed& feed) {
        return gives(feed) && feed.is_stable(route_columns(*feed.route, {place}).front());
      };
      if (std::ranges::all_of(pair.feeds, decides)) {
        inquiry.columns.push_back(place);
      } else if (std::ranges::any_of(pair.feeds, gives)) {
        report.uncompared.push_back(display_name(route.target->columns[place].name));
      }
    }
    if (inquiry.columns.empty() && !report.uncompared.empty())
      throw Error(kTableMismatch, fmt::format("cannot compare {}: no column is left to compare", report.name.text()),
                  "", "Choose other tables with --tables.");

    const auto is_compared = [&](const std::vector<std::size_t>& places) {
      return std::ranges::all_of(places, [&](std::size_t place) { return contains(inquiry.columns, place); });
    };
    const auto key_of = [](const Feed& feed) {
      const auto key = feed.key();
      return key ? std::optional(target_columns(*feed.route, *key)) : std::nullopt;
    };
    auto key = key_of(pair.feeds.front());
    if (key && !is_compared(*key)) key.reset();
    report.keys_agree = key && std::ranges::all_of(pair.feeds, [&](const Feed& feed) { return key_of(feed) == key; });
    if (!key) key = target_columns(route, route.key);
    if (!report.keys_agree && (key->empty() || !is_compared(*key))) key = inquiry.columns;
    for (const std::size_t column : route_columns(route, *key)) {
      const Column& named = route.source->columns[column];
      report.key.push_back({named.name, named.type});
      report.key_is_wider |= route.target_column(column).type.name != named.type.name;
    }
    return *key;
  }

  std::vector<TableId> leaves(const replicat::Route& route) {
    const TableId id{route.target->id};
    if (!replicat::postgres_table(route).partitioned) return {id};
    return extract::table_ids(snapshots_[kTarget]->leader().execute(
        fmt::format("select relid::oid from pg_partition_tree({}) where isleaf", route.target->id)));
  }

  void give_up(std::size_t pair, const Error& cause) {
    inquiries_[pair].disturbed = true;
    disturbance_ = cause;
  }

  // Once a snapshot has given way, so is every pair that has pieces left.
  bool is_given_up(std::size_t pair) {
    const std::lock_guard lock(mutex_);
    return inquiries_[pair].disturbed |= gave_way_;
  }

  // Both sides at once, each with its own workers. `take` runs under the lock.
  void scan(const std::vector<std::size_t>& pairs, const Query& query,
            const std::function<void(Inquiry&, Side, Record)>& take) {
    in_parallel(2, stop_, [&](unsigned number, const std::stop_token& side_stop) {
      const Side side{number};
      std::vector<const Part*> parts;
      std::vector<StoredTable> tables;
      for (const std::size_t pair : pairs) {
        for (const std::size_t part : inquiries_[pair].parts[side]) {
          parts.push_back(&parts_[side][part]);
          tables.push_back(stored_[side][part]);
        }
      }
      auto pieces = cut_pieces(tables, options_.effort);
      const auto workers = std::min<std::size_t>(options_.effort.workers, pieces.size());
      PieceQueue queue(std::move(pieces), options_.effort);
      in_parallel(workers, side_stop, [&](unsigned worker, const std::stop_token& stop) {
        const std::stop_callback on_stop(stop, [&] { snapshots_[side]->interrupt(); });
        while (const Piece* piece =
                   queue.take(stop, [&](const Piece& next) { return is_given_up(parts[next.table]->pair); })) {
          const Part& part = *parts[piece->table];
          const StoredTable& table = tables[piece->table];
          read_piece(part, side, worker, table, postgres::in_blocks(piece->blocks), query, take);
        }
      });
    });
    if (stop_.stop_requested()) throw Error(kTimedOut, "the comparison was stopped");
  }

  void read_piece(const Part& part, Side side, unsigned worker, const StoredTable& table, const std::string& blocks,
                  const Query& query, const std::function<void(Inquiry&, Side, Record)>& take) {
    Inquiry& inquiry = inquiries_[part.pair];
    const auto ask = [&](postgres::Connection& connection, const std::string& rows) {
      const postgres::Result result = connection.execute(query(part, side, rows));
      const std::lock_guard lock(mutex_);
      for (const Record row : result) take(inquiry, side, row);
    };
    try {
      snapshots_[side]->read(worker, table, [&](postgres::Connection& connection) {
        if (part.mapped == nullptr)
          return ask(connection,
                     fmt::format("only {} t where {}{}", postgres::identifier(table.name), blocks, part.within));
        auto& hasher = hashers_[worker];
        if (!hasher) hasher.emplace(snapshots_[kTarget]->endpoint(), "cairn");
        read_mapped_rows(connection, *part.mapped, inquiry.columns, blocks,
                         [&](const std::string& rows) { ask(*hasher, rows); });
      });
    } catch (const Error& error) {
      if (error.code != kTableDisturbed && error.code != kGaveWay) throw;
      const std::lock_guard lock(mutex_);
      gave_way_ |= error.code == kGaveWay;
      give_up(part.pair, error);
    }
  }

  std::string among_suspects(const Part& part) const {
    const Inquiry& inquiry = inquiries_[part.pair];
    if (inquiry.bits == 0) return "";
    return fmt::format(" and {} & {} = any ('{{{}}}'::int8[])", part.hashes.key, mask_of(inquiry.bits),
                       fmt::join(inquiry.suspects, ","));
  }

  void sum_buckets(const std::vector<std::size_t>& pairs, int bits) {
    const Query query = [&](const Part& part, Side, const std::string& rows) {
      const std::string sum = options_.counts_only ? "0" : fmt::format("sum({}) % {}", part.hashes.row, kSumModulus);
      if (bits == 0) return fmt::format("select 0, count(*), {} from {}", sum, rows);
      return fmt::format("select {} & {}, count(*), {} from {}{} group by 1", part.hashes.key, mask_of(bits), sum, rows,
                         among_suspects(part));
    };
    scan(pairs, query, [](Inquiry& inquiry, Side side, Record row) {
      Sum& sum = inquiry.sums[row.number(0)][side];
      sum = {sum.rows + row.number(1), (sum.hashes + row.number(2)) % kSumModulus};
    });
  }

  // With too many to follow, it keeps a few as examples.
  void find_suspects(Inquiry& inquiry) const {
    const auto sums = std::exchange(inquiry.sums, {});
    const auto differing =
        std::ranges::count_if(sums, [](const auto& entry) { return entry.second[kSource] != entry.second[kTarget]; });
    const bool too_many = static_cast<std::size_t>(differing) > kMostBuckets / 4;
    inquiry.report.all_named &= !too_many;
    inquiry.suspects.clear();
    inquiry.suspect_rows = 0;
    for (const auto& [bucket, sides] : sums) {
      if (sides[kSource] == sides[kTarget] || (too_many && inquiry.suspects.size() == 100)) continue;
      inquiry.suspects.push_back(bucket);
      inquiry.suspect_rows += sides[kSource].rows + sides[kTarget].rows;
    }
  }

  void name_differences(std::size_t pair) {
    Inquiry& inquiry = inquiries_[pair];
    for (find_suspects(inquiry); inquiry.suspect_rows > options_.rows_to_list && inquiry.bits < kMostBits;
         find_suspects(inquiry)) {
      // No more buckets than would leave each a few rows.
      const std::uint64_t buckets = std::min<std::uint64_t>(kMostBuckets, inquiry.suspect_rows / 32);
      const int bits =
          inquiry.bits + std::max(2, static_cast<int>(std::bit_width(buckets / inquiry.suspects.size())) - 1);
      sum_buckets({pair}, bits);
      inquiry.bits = bits;
      if (inquiry.disturbed) return;
    }

    // The source's copies of each row less the target's, by the hashes of key and row.
    std::map<std::pair<std::int64_t, std::int64_t>, std::array<std::uint64_t, 2>> copies;
    scan(
        {pair},
        [&](const Part& part, Side, const std::string& rows) {
          return fmt::format("select {}, {}, count(*) from {}{} group by 1, 2", part.hashes.key, part.hashes.row, rows,
                             among_suspects(part));
        },
        [&](Inquiry&, Side side, Record row) { copies[{row.number(0), row.number(1)}][side] += row.number(2); });
    std::map<std::int64_t, RowDifference> found;
    for (const auto& [hashes, sides] : copies) {
      if (sides[kSource] == sides[kTarget]) continue;
      const Kind kind = sides[kSource] > sides[kTarget] ? Kind::missing : Kind::extra;
      const std::uint64_t count = std::max(sides[kSource], sides[kTarget]) - std::min(sides[kSource], sides[kTarget]);
      const auto [known, added] = found.try_emplace(hashes.first, RowDifference{kind, {}, count});
      if (added) continue;
      known->second = known->second.kind == kind ? RowDifference{kind, {}, known->second.copies + count}
                                                 : RowDifference{Kind::different};
    }
    copies.clear();
    fetch_keys(pair, found);
  }

  void fetch_keys(std::size_t pair, std::map<std::int64_t, RowDifference>& found) {
    std::array<std::vector<std::int64_t>, 2> wanted;
    for (const auto& [hash, row] : found) wanted[row.kind == Kind::extra ? kTarget : kSource].push_back(hash);
    std::size_t bytes = 0;
    scan(
        {pair},
        [&](const Part& part, Side side, const std::string& rows) {
          if (wanted[side].empty()) return std::string("select where false");
          return fmt::format("select distinct on (1) {0}{1} from {2} and {0} = any ('{{{3}}}'::int8[])",
                             part.hashes.key, part.hashes.key_values, rows, fmt::join(wanted[side], ","));
        },
        [&](Inquiry& inquiry, Side, Record row) {
          auto known = found.extract(row.number(0));
          if (!known) return;
          inquiry.report.all_named &= bytes < kMostNamedBytes;
          if (bytes >= kMostNamedBytes) return;
          RowDifference& difference = inquiry.report.rows.emplace_back(std::move(known.mapped()));
          for (int column = 1; column <= static_cast<int>(inquiry.report.key.size()); ++column) {
            difference.key.push_back(row.null(column) ? std::nullopt : std::optional(row.text(column)));
            bytes += sizeof(std::string) + difference.key.back().value_or("").size();
          }
        });
    // Whole numbers sort by length first.
    const auto length = [](const trail::Key& key) { return key.empty() || !key.front() ? 0 : key.front()->size(); };
    std::ranges::sort(inquiries_[pair].report.rows, [&](const RowDifference& left, const RowDifference& right) {
      return length(left.key) != length(right.key) ? length(left.key) < length(right.key) : left.key < right.key;
    });
  }

  std::array<postgres::Snapshot*, 2> snapshots_;
  const CompareOptions& options_;
  std::stop_token stop_;
  std::vector<std::optional<postgres::Connection>> hashers_;  // on the target, for each of the source's workers
  std::vector<Inquiry> inquiries_;
  std::array<std::vector<Part>, 2> parts_;
  std::array<std::vector<StoredTable>, 2> stored_;  // parallel to parts_
  std::mutex mutex_;
  std::optional<Error> disturbance_;
  bool gave_way_ = false;
};

}  // namespace

Comparison compare_tables(postgres::Snapshot& source, postgres::Snapshot& target, std::span<const TablePair> pairs,
                          const CompareOptions& options, const std::stop_token& stop) {
  return Comparer(source, target, options, stop).run(pairs);
}

}  // namespace cairn::admin
