// Each parameter's syntax, summary and parser.
#include "common/language/foreign.h"
#include "common/language/parameters.h"
#include "common/language/scanner.h"
#include "common/language/table_statement.h"
#include "common/net/address.h"
#include "common/text.h"

namespace cairn {
namespace {

bool take_harmless(Statement& statement, Parameters& parameters, std::string_view within) {
  const auto notice = take_foreign_option(statement, within);
  if (notice) parameters.notices.push_back(*notice);
  return notice.has_value();
}

void parse_group(Statement& statement, Parameters& parameters) {
  if (!parameters.group.empty()) throw statement.error("the group is named twice", "Keep the first line only.");
  parameters.group = statement.parsed("the group's name", parse_group_name);
}

void parse_login(Statement& statement, Parameters& parameters) { parameters.login = parse_alias(statement); }

// The alias says where the database is, so the data source name adds nothing.
void parse_database(Statement& statement, Parameters& parameters) {
  refuse_foreign(statement, "SOURCEDB");
  if (statement.peek() != "USERIDALIAS") statement.word("the database");
  refuse_foreign(statement, "SOURCEDB");
  if (statement.done()) return;
  statement.expect("USERIDALIAS");
  parse_login(statement, parameters);
}

void parse_trail(Statement& statement, Parameters& parameters) {
  if (!parameters.trail.empty()) throw statement.error("an Extract writes one trail", "Keep one EXTTRAIL line.");
  parameters.trail = statement.parsed("the trail's name", parse_trail_name);
  while (take_harmless(statement, parameters, "EXTTRAIL")) {
  }
}

Parameters& for_later(const Statement& statement, Parameters& parameters) {
  parameters.idle_switch = statement
                               .error(fmt::format("this has no effect, since no {} follows it.",
                                                  parameters.kind == GroupKind::replicat ? "MAP" : "TABLE"))
                               .what();
  return parameters;
}

template <bool ErrorRules::* kSwitch, bool kOn>
void set_rule(Statement& statement, Parameters& parameters) {
  for_later(statement, parameters).errors.*kSwitch = kOn;
}

template <auto Switches::* kSwitch, bool kOn>
void set_switch(Statement& statement, Parameters& parameters) {
  for_later(statement, parameters).switches.*kSwitch = kOn;
}

void parse_discard_file(Statement& statement, Parameters& parameters) {
  DiscardFile& file = parameters.discard_file = {written_path(statement.text("the file's name"))};
  while (!statement.done()) {
    const auto option = statement.choose({"APPEND", "PURGE", "MEGABYTES"});
    if (option == "MEGABYTES") file.most_bytes = statement.number(option, 1, 2000) << 20;
    file.appends |= option == "APPEND";
  }
  if (parameters.kind == GroupKind::extract)
    parameters.note(statement, "DISCARDFILE has no effect. An Extract discards nothing.");
}

void parse_load_replicat(Statement& statement, Parameters& parameters) {
  statement.expect("REPLICAT");
  statement.expect("GROUP");
  parameters.load_replicat = statement.parsed("the group's name", parse_group_name);
  parameters.is_load_task = true;
}

void parse_end(Statement& statement, Parameters& parameters) {
  if (parameters.is_load_task && statement.accept("RUNTIME")) return;
  throw statement.error(
      "END is refused",
      "It would change when transactions are applied. Only a load task has END RUNTIME, after SPECIALRUN.");
}

void mark_load_task(Statement&, Parameters& parameters) { parameters.is_load_task = true; }

void parse_retention(Statement& statement, Parameters& parameters) {
  // An Extract has one trail, so a path says nothing more.
  if (statement.peek().find_first_of("*/\\") != std::string::npos) statement.word("the trail");
  parameters.retention = take_retention(statement);
}

void parse_remote_host(Statement& statement, Parameters& parameters) {
  const std::string host = statement.text("the host");
  net::Address address = net::is_service_url(host) ? statement.at_place([&] { return net::parse_address(host); })
                                                   : net::Address{.host = host};
  if (!address.password.empty())
    throw statement.error("a parameter file holds no password", "Store the login with ALTER CREDENTIALSTORE ADD USER.");
  while (!statement.done()) {
    if (take_harmless(statement, parameters, "RMTHOST")) continue;
    address.port = static_cast<int>(statement.number(statement.choose({"PORT", "MGRPORT"}), 1, 65535));
  }
  parameters.remote_host = address.url();
}

void parse_remote_trail(Statement& statement, Parameters& parameters) {
  if (!parameters.remote_trail.empty())
    throw statement.error("a group has one RMTTRAIL", "Send the trail elsewhere too with ADD DISTPATH.");
  parameters.remote_trail = statement.parsed("the trail's name", parse_trail_name);
  while (take_harmless(statement, parameters, "EXTTRAIL")) {
  }
}

void parse_encryption(Statement& statement, Parameters& parameters) {
  parameters.encrypts = true;
  if (!statement.done() && statement.choose({"AES256", "AES192", "AES128"}) != "AES256")
    parameters.note(statement, "the key has 256 bits in any case.");
}

void parse_workers(Statement& statement, Parameters& parameters) {
  parameters.workers = statement.number("APPLY_PARALLELISM", 1, kMaxWorkers);
}

void parse_least_workers(Statement& statement, Parameters& parameters) {
  statement.number("MIN_APPLY_PARALLELISM", 1, kMaxWorkers);
  parameters.note(statement, "MIN_APPLY_PARALLELISM has no effect. Workers without work cost only a connection.");
}

void parse_report_count(Statement& statement, Parameters& parameters) {
  statement.accept("EVERY");
  const std::int64_t amount = statement.number("REPORTCOUNT", 1, INT32_MAX);
  const auto unit = statement.choose({"SECONDS", "MINUTES", "HOURS", "RECORDS", "SECOND", "MINUTE", "HOUR"});
  ReportInterval& interval = parameters.report_count.emplace();
  if (unit == "RECORDS") interval.rows = amount;
  if (unit != "RECORDS")
    interval.seconds = static_cast<double>(amount * (unit[0] == 'H' ? 3600 : unit[0] == 'M' ? 60 : 1));
  interval.with_rate = statement.accept("RATE");
}

// The scanner keeps NAME="value" as one word, and NAME = "value" as three.
void parse_set_variable(Statement& statement, Parameters& parameters) {
  statement.expect("(");
  std::string written;
  while (!statement.accept(")")) {
    const std::string word = statement.word("\")\"");
    written += written.empty() || written.ends_with('=') || word.starts_with('=') ? word : ' ' + word;
  }
  const std::size_t equals = written.find('=');
  if (equals == 0 || equals == std::string::npos)
    throw statement.error("this sets no variable", "Write: SETENV (NAME = \"value\")");
  const std::string name = written.substr(0, equals);
  if (name.starts_with("ORACLE_") ||
      contains(std::array{"NLS_LANG", "TNS_ADMIN", "ODBCINI", "PGCLIENTENCODING"}, name)) {
    return parameters.note(statement, fmt::format("{} has no effect. It concerns Oracle's or ODBC's client.", name));
  }
  if (name.starts_with("PG")) {
    throw statement.error(fmt::format("{} is refused", name),
                          "Commands would connect without it. Put the setting into the stored login.");
  }
  const std::string value = written.substr(equals + 1);
  parameters.environment.emplace_back(name, value.empty() ? "" : Statement("", {{value}}).text("the value"));
}

void parse_get_variable(Statement& statement, Parameters& parameters) {
  statement.expect("(");
  parameters.environment.emplace_back(statement.text("the variable"), std::nullopt);
  statement.expect(")");
}

void parse_batch_rows(Statement& statement, Parameters& parameters) {
  parameters.batch_rows = statement.number("GROUPTRANSOPS", 1, 1'000'000);
}

void parse_ddl(Statement& statement, Parameters& parameters) {
  parameters.ddl = true;
  while (!statement.done()) {
    refuse_foreign(statement, "DDL");
    if (statement.choose({"INCLUDE", "MAPPED", "ALL"}) != "ALL") continue;
    parameters.note(statement,
                    "ALL is taken as MAPPED: schema changes are carried for the tables and schemas that are named.");
  }
}

void parse_ddl_owner(Statement& statement, Parameters& parameters) {
  parameters.ddl_owner = statement.parsed("the role", parse_identifier);
}

constexpr auto kExtract = GroupKind::extract;
constexpr auto kReplicat = GroupKind::replicat;

constexpr Parameter kParameters[] = {
    {"EXTRACT", "name", "Names the group. It comes first.", kExtract, parse_group},
    {"REPLICAT", "name", "Names the group. It comes first.", kReplicat, parse_group},
    {"DISTPATH", "name", "Names a path. It comes first, and TABLE statements may follow.", GroupKind::path,
     parse_group},
    {"USERIDALIAS", "alias [DOMAIN domain]", "The stored login to use.", std::nullopt, parse_login},
    {"SOURCEDB", "[name] [USERIDALIAS alias]", "The same login. The alias alone says where the database is.", kExtract,
     parse_database},
    {"TARGETDB", "[name] [USERIDALIAS alias]", "The same login. The alias alone says where the database is.", kReplicat,
     parse_database},
    {"EXTTRAIL", "trail", "The trail to write, as given to ADD EXTTRAIL.", kExtract, parse_trail},
    {"RMTHOST", "{host [, {PORT | MGRPORT} n] | 'url'}", "The service of the deployment that has the RMTTRAIL.",
     kExtract, parse_remote_host},
    {"RMTTRAIL", "trail", "The other deployment's trail, which a path, a pump or an Extract sends to, or a path pulls.",
     kExtract, parse_remote_trail},
    {"ENCRYPTTRAIL", "[AES256]", "Encrypts the group's trail, or a path's copy of it, from the next segment on.",
     kExtract, parse_encryption},
    {"TABLE", "schema.table [, clause ...];", "Captures matching tables and their partitions.", kExtract,
     parse_table_statement},
    {"TABLEEXCLUDE", "schema.table", "Leaves matching tables out of the trail.", kExtract, parse_exclusion},
    {"DDL", "[INCLUDE [MAPPED | ALL]]",
     "Extract captures the schema changes of its tables. Replicat applies those of its own in any case.", std::nullopt,
     parse_ddl},
    {"DDLOWNER", "role", "Gives what schema changes create to this role, without the source's grants.", kReplicat,
     parse_ddl_owner},
    {"PURGEOLDEXTRACTS", "[path*] [USECHECKPOINTS] [MINKEEPHOURS n] [MINKEEPDAYS n] [MINKEEPFILES n] [ARCHIVE folder]",
     "Keeps segments that every Replicat has passed, and then copies them to an archive. By default they are deleted "
     "at once.",
     kExtract, parse_retention},
    {"MAP", "schema.table, TARGET schema.table [, clause ...];",
     "Applies matching tables to a target, where * is the source's name. An explicit name wins over a wildcard.",
     kReplicat, parse_table_statement},
    {"MAPEXCLUDE", "schema.table", "Leaves matching tables unapplied.", kReplicat, parse_exclusion},
    {"KEYCOLS", "(column, ...)", "A clause: the columns that find a row. A TABLE's serve for a MAP that gives none.",
     std::nullopt, refuse_stray_clause},
    {"COLS", "(column, ...)", "A clause: keeps only these columns.", std::nullopt, refuse_stray_clause},
    {"COLSEXCEPT", "(column, ...)", "A clause: leaves these columns out.", std::nullopt, refuse_stray_clause},
    {"COLMAP", "([USEDEFAULTS,] column = expression, ...)",
     "A clause: computes columns. USEDEFAULTS pairs the rest by name.", std::nullopt, refuse_stray_clause},
    {"WHERE", "(test)", "A clause: keeps the rows for which the test holds.", std::nullopt, refuse_stray_clause},
    {"FILTER", "([{ON | IGNORE} {INSERT | UPDATE | DELETE}, ...] test [, RAISEERROR n])",
     "A clause: the same, perhaps for some operations only, or with an error for REPERROR.", std::nullopt,
     refuse_stray_clause},
    {"GETBEFORECOLS", "(ON UPDATE ALL, ...)", "A clause: has whole old rows logged, whichever columns it names.",
     kExtract, refuse_stray_clause},
    {"TOKENS", "(name = expression, ...)", "A clause: stores values with each change, for @TOKEN.", kExtract,
     refuse_stray_clause},
    {"SQLEXEC",
     "({ID name, QUERY 'sql' | SPNAME routine} [, PARAMS (name = expression, ...)] [, BEFOREFILTER] [, ERROR action])",
     "A clause: runs SQL on the target for each change, in Replicat's transaction.", kReplicat, refuse_stray_clause},
    {"MAPEXCEPTION", "(TARGET schema.table [, clause ...])",
     "A clause: the table that REPERROR with EXCEPTION inserts failed changes into.", kReplicat, refuse_stray_clause},
    {"EXCEPTIONSONLY", "", "A clause: makes this MAP the MAPEXCEPTION of the one before it.", kReplicat,
     refuse_stray_clause},
    {"IGNOREINSERTS", "", "The statements that follow pass over inserts.", std::nullopt,
     set_switch<&Switches::inserts, false>},
    {"GETINSERTS", "", "Ends IGNOREINSERTS.", std::nullopt, set_switch<&Switches::inserts, true>},
    {"IGNOREUPDATES", "", "The statements that follow pass over updates.", std::nullopt,
     set_switch<&Switches::updates, false>},
    {"GETUPDATES", "", "Ends IGNOREUPDATES.", std::nullopt, set_switch<&Switches::updates, true>},
    {"IGNOREDELETES", "", "The statements that follow pass over deletes.", std::nullopt,
     set_switch<&Switches::deletes, false>},
    {"GETDELETES", "", "Ends IGNOREDELETES.", std::nullopt, set_switch<&Switches::deletes, true>},
    {"IGNORETRUNCATES", "", "The statements that follow pass over TRUNCATE. A Replicat's report notes each one.",
     std::nullopt, set_switch<&Switches::truncates, false>},
    {"GETTRUNCATES", "",
     "The statements that follow take TRUNCATE, as they do by default unless they keep deleted rows.", std::nullopt,
     set_switch<&Switches::truncates, true>},
    {"INSERTALLRECORDS", "", "The MAP statements that follow insert a row for every change. Also a clause of MAP.",
     kReplicat, set_switch<&Switches::inserts_all, true>},
    {"NOINSERTALLRECORDS", "", "Ends INSERTALLRECORDS.", kReplicat, set_switch<&Switches::inserts_all, false>},
    {"INSERTUPDATES", "", "The MAP statements that follow insert a row for each update.", kReplicat,
     set_switch<&Switches::inserts_updates, true>},
    {"NOINSERTUPDATES", "", "Ends INSERTUPDATES.", kReplicat, set_switch<&Switches::inserts_updates, false>},
    {"INSERTDELETES", "", "The MAP statements that follow insert a row for each delete.", kReplicat,
     set_switch<&Switches::inserts_deletes, true>},
    {"NOINSERTDELETES", "", "Ends INSERTDELETES.", kReplicat, set_switch<&Switches::inserts_deletes, false>},
    {"UPDATEDELETES", "", "The MAP statements that follow update a row in place of deleting it.", kReplicat,
     set_switch<&Switches::updates_deletes, true>},
    {"NOUPDATEDELETES", "", "Ends UPDATEDELETES.", kReplicat, set_switch<&Switches::updates_deletes, false>},
    {"GETUPDATEBEFORES", "",
     "The statements that follow have whole old rows logged, and insert an update's old row before its new one.",
     std::nullopt, set_switch<&Switches::update_befores, true>},
    {"IGNOREUPDATEBEFORES", "", "Ends GETUPDATEBEFORES.", std::nullopt, set_switch<&Switches::update_befores, false>},
    {"LOGALLSUPCOLS", "", "The TABLE statements that follow have whole old rows logged.", kExtract,
     set_switch<&Switches::logs_whole_rows, true>},
    {"NOCOMPRESSUPDATES", "", "The same as LOGALLSUPCOLS.", kExtract, set_switch<&Switches::logs_whole_rows, true>},
    {"NOCOMPRESSDELETES", "", "The same as LOGALLSUPCOLS.", kExtract, set_switch<&Switches::logs_whole_rows, true>},
    {"ALLOWDUPTARGETMAP", "",
     "The MAP statements that follow apply even if an earlier one has the same source and target.", kReplicat,
     set_switch<&Switches::repeats_targets, true>},
    {"NOALLOWDUPTARGETMAP", "", "Ends ALLOWDUPTARGETMAP.", kReplicat, set_switch<&Switches::repeats_targets, false>},
    {"REPERROR",
     "({error | DEFAULT | DEFAULT2}, {ABEND | DISCARD | IGNORE | EXCEPTION | TRANSDISCARD | TRANSEXCEPTION | {RETRYOP "
     "| TRANSABORT} [MAXRETRIES n] [DELAYSECS n]}) | RESET",
     "What the MAP statements that follow do with a row that fails. Also a clause of MAP.", kReplicat,
     [](Statement& statement, Parameters& parameters) {
       parse_error_rule(statement, for_later(statement, parameters).errors);
     }},
    {"HANDLECOLLISIONS", "",
     "The MAP statements that follow overwrite rows in the way, and do without missing ones. Also a clause of MAP.",
     kReplicat, set_rule<&ErrorRules::handles_collisions, true>},
    {"NOHANDLECOLLISIONS", "", "Ends HANDLECOLLISIONS. Also a clause of MAP.", kReplicat,
     set_rule<&ErrorRules::handles_collisions, false>},
    {"INSERTMISSINGUPDATES", "",
     "The MAP statements that follow insert an updated row that is missing, if the source has sent all of it.",
     kReplicat, set_rule<&ErrorRules::inserts_missing_updates, true>},
    {"NOINSERTMISSINGUPDATES", "", "Ends INSERTMISSINGUPDATES.", kReplicat,
     set_rule<&ErrorRules::inserts_missing_updates, false>},
    {"APPLY_PARALLELISM", "n", "Target connections that apply at once: 1 to 64, by default 4.", kReplicat,
     parse_workers},
    {"MAX_APPLY_PARALLELISM", "n", "The same as APPLY_PARALLELISM.", kReplicat, parse_workers},
    {"MIN_APPLY_PARALLELISM", "n", "Gets a notice, since the number of workers is fixed.", kReplicat,
     parse_least_workers},
    {"GROUPTRANSOPS", "n", "Rows at which a batch is cut: 1 to 1000000, by default 20000.", kReplicat,
     parse_batch_rows},
    {"SPLIT_TRANS_RECS", "n",
     "Applies a transaction of more than n changes in parallel parts, which readers see one by one.", kReplicat,
     [](Statement& statement, Parameters& parameters) {
       parameters.split_rows = statement.number("SPLIT_TRANS_RECS", 1, 100'000'000);
     }},
    {"DISCARDFILE", "file [, APPEND | PURGE] [, MEGABYTES n]",
     "Where a readable copy of the discards is written: by default dirrpt/NAME.dsc, up to 50 MB.", std::nullopt,
     parse_discard_file},
    {"SOURCEISTABLE", "", "Marks the file of a load task, which needs no trail.", kExtract, mark_load_task},
    {"RMTTASK", "REPLICAT, GROUP name", "The Replicat whose login and MAP statements a load task uses.", kExtract,
     parse_load_replicat},
    {"SPECIALRUN", "", "Marks the file of a load task's Replicat.", kReplicat, mark_load_task},
    {"END", "RUNTIME", "Adds nothing to SPECIALRUN.", std::nullopt, parse_end},
    {"REPORTCOUNT", "EVERY n {SECONDS | MINUTES | HOURS | RECORDS} [, RATE]",
     "Writes the number of rows to the report, at most once a second.", std::nullopt, parse_report_count},
    {"SETENV", "(NAME = \"value\")",
     "Sets a variable of the process, such as TZ or KRB5CCNAME. Those of libpq belong in the login.", std::nullopt,
     parse_set_variable},
    {"GETENV", "(NAME)", "Writes a variable of the process to the report, unless its name tells of a secret.",
     std::nullopt, parse_get_variable},
    {"SOURCECATALOG", "container",
     "Gets a notice, as does container.schema.table, provided that there is one container only.", std::nullopt,
     [](Statement& statement, Parameters& parameters) {
       use_container(statement, parameters, statement.parsed("the container", parse_identifier));
     }},
    // These are gone by the time that statements are parsed.
    {"INCLUDE", "file", "Reads another file here. Its path starts at this file's folder, or at the deployment.",
     std::nullopt, nullptr},
    {"OBEY", "file", "The same as INCLUDE.", std::nullopt, nullptr},
    {"MACRO", "#name [PARAMS (#a, ...)] BEGIN body END;", "Defines text that #name(value, ...) stands for.",
     std::nullopt, nullptr},
    {"MACROCHAR", "character", "Marks macros with another character than #.", std::nullopt, nullptr},
};

}  // namespace

Retention take_retention(Statement& statement) {
  Retention retention;
  while (!statement.done()) {
    refuse_foreign(statement, "PURGEOLDEXTRACTS");
    const auto rule = statement.choose({"MINKEEPHOURS", "MINKEEPDAYS", "MINKEEPFILES", "USECHECKPOINTS", "ARCHIVE"});
    if (rule == "ARCHIVE") retention.archive = written_path(statement.text("the folder"));
    if (!rule.starts_with("MINKEEP")) continue;
    const auto amount = statement.number(rule, 0, 100'000);
    if (rule == "MINKEEPFILES") {
      retention.segments = amount;
    } else {
      retention.age = std::chrono::hours(rule == "MINKEEPDAYS" ? 24 * amount : amount);
    }
  }
  return retention;
}

std::span<const Parameter> parameter_table() { return kParameters; }

}  // namespace cairn
