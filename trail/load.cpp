#include "trail/load.h"

#include "common/text.h"
#include "trail/load_record.h"
#include "trail/retention.h"

namespace cairn::trail {
namespace {

const std::string kFolderPrefix = "load.";
const std::string kFarPrefix = "far.";

struct Effect {
  std::uint64_t transaction = 0;
};
BOOST_DESCRIBE_STRUCT(Effect, (), (transaction))

// Extract erases a load while others look at it.
template <class Struct>
std::optional<Struct> read_unless_erased(const Path& path) {
  try {
    return read_record<Struct>(path);
  } catch (const Error&) {
    if (exists(path)) throw;
    return std::nullopt;
  }
}

std::vector<std::uint64_t> folder_ids(const Trail& trail) {
  std::vector<std::uint64_t> ids;
  for (const Path& path : trail.side_files(kFolderPrefix)) {
    if (const auto id = parse_number<std::uint64_t>(path.extension().string().substr(1))) ids.push_back(*id);
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace

unsigned LoadRequest::lanes() const {
  const bool has_pieces = std::ranges::any_of(tables, [](const LoadTable& table) { return table.keys.empty(); });
  return 1 + (has_pieces ? effort.workers : 0);
}

Load::Load(Trail trail, std::uint64_t id)
    : trail_(std::move(trail)), id_(id), folder_(trail_.side_file(kFolderPrefix + std::to_string(id))) {}

// Steps of erased loads stay in the trail, so a number is never used again.
Load Load::prepare(const Trail& trail) {
  const auto others = folder_ids(trail);
  return prepare_copy(trail, std::max(static_cast<std::uint64_t>(now()), others.empty() ? 0 : others.back() + 1));
}

Load Load::prepare_copy(const Trail& trail, std::uint64_t id) {
  Load load(trail, id);
  create_directory(load.folder_);
  sync_folder(trail.folder());
  return load;
}

std::vector<Load> Load::all(const Trail& trail) {
  std::vector<Load> loads;
  for (const std::uint64_t id : folder_ids(trail)) {
    if (Load load(trail, id); exists(load.folder_ / "request")) loads.push_back(std::move(load));
  }
  return loads;
}

void Load::publish(const LoadRequest& request) const {
  for (unsigned number = 0; number < request.lanes(); ++number) lane(number).create();
  if (!request.path.empty()) save_reader(trail_, far_reader(), {});
  amend(request);
}

void Load::amend(const LoadRequest& request) const { write_record(folder_ / "request", request); }

void Load::erase() const {
  const auto took = effect();
  if (const auto asked = took ? request() : std::nullopt; asked && find_reader(trail_, asked->replicat)) {
    save_last_load(trail_, asked->replicat, *took);
  }
  erase_reader(trail_, reader_name());
  remove_file(folder_ / "request");
  erase_reader(trail_, far_reader());
  remove_all(folder_);
}

std::optional<LoadRequest> Load::request() const { return read_unless_erased<LoadRequest>(folder_ / "request"); }

Trail Load::lane(unsigned number) const { return {folder_, fmt::format("lane{}-", number)}; }

std::string Load::reader_name() const { return kFolderPrefix + std::to_string(id_); }

std::string Load::far_reader() const { return kFarPrefix + std::to_string(id_); }

void erase_stray_far_readers(const Trail& trail) {
  for (const std::string& name : reader_names(trail)) {
    if (name.starts_with(kFarPrefix) && !exists(trail.side_file(kFolderPrefix + name.substr(kFarPrefix.size()))))
      erase_reader(trail, name);
  }
}

void Load::note_alteration() const {
  if (!exists(folder_ / "altered")) replace_file(folder_ / "altered", "");
}

void Load::leave_description(std::string_view described) const { replace_file(folder_ / "described", described); }

std::optional<std::string> Load::description_if_altered() const {
  return exists(folder_ / "altered") && exists(folder_ / "described") ? std::optional(read_file(folder_ / "described"))
                                                                      : std::nullopt;
}

void Load::note_effect(std::uint64_t transaction) const { write_record(folder_ / "effect", Effect{transaction}); }

std::optional<std::uint64_t> Load::effect() const {
  const auto noted = read_unless_erased<Effect>(folder_ / "effect");
  return noted ? std::optional(noted->transaction) : std::nullopt;
}

bool Load::is_done_by(std::uint64_t transaction) const {
  const auto took = effect();
  return took ? *took <= transaction : !exists(folder_ / "request");
}

std::vector<PendingLoad> pending_loads(const Trail& trail, const std::string& replicat, std::uint64_t transaction) {
  std::vector<PendingLoad> pending;
  for (const Load& load : Load::all(trail)) {
    auto request = load.is_done_by(transaction) ? std::nullopt : load.request();
    if (request && request->replicat == replicat) pending.push_back({load, std::move(*request)});
  }
  return pending;
}

}  // namespace cairn::trail
