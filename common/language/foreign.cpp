#include "common/language/foreign.h"

#include "common/text.h"

namespace cairn {
namespace {

using enum ForeignWords::Verdict;

constexpr std::string_view kTunesOracle = "It concerns Oracle alone.";
constexpr std::string_view kNoLoops =
    "Cairn cannot yet tell changes by where they came from, and without that they could circle.";
constexpr std::string_view kStoredLogins =
    "Store the login with ALTER CREDENTIALSTORE ADD USER user@host:port/database, and name it with USERIDALIAS.";
constexpr std::string_view kOtherValues = "It would change values, which Cairn carries exactly.";
constexpr std::string_view kOtherTiming = "It would change when transactions are applied, or split them.";

constexpr ForeignWords kForeign[] = {
    {"", "BR THREADOPTIONS INSERTAPPEND NOINSERTAPPEND", harmless, kTunesOracle},
    {"", "ASSUMETARGETDEFS DYNAMICRESOLUTION WILDCARDRESOLVE UPDATERECORDFORMAT PASSTHRU NOPASSTHRU", harmless,
     "Trails describe their own tables."},
    {"",
     "CACHEMGR CHECKPOINTSECS DISCARDROLLOVER DYNAMICPORTLIST EOFDELAY EOFDELAYCSECS FLUSHCSECS FLUSHSECS "
     "LAGCRITICALMINUTES "
     "LAGINFOMINUTES LAGREPORTHOURS LAGREPORTMINUTES REPORT REPORTROLLOVER STATOPTIONS WARNLONGTRANS",
     harmless, "Cairn keeps its own house."},
    {"", "BATCHSQL COMMIT_SERIALIZATION MAP_PARALLELISM CHUNK_SIZE LOOK_AHEAD_TRANSACTIONS", harmless,
     "Replicat always applies in sets, commits in order, and maps on one thread."},
    {"", "COMPRESSDELETES COMPRESSUPDATES INITIALLOADOPTIONS NOUPDATEINSERTS ALLOWNOOPUPDATES USEANSISQLQUOTES",
     harmless, "Cairn does so in any case."},
    {"", "USERID", refused, kStoredLogins},
    {"", "NOUSEANSISQLQUOTES", refused, "Double quotes are for names. Put text in single quotes."},
    {"", "UPDATEINSERTS OVERRIDEDUPS", refused, "HANDLECOLLISIONS updates a row that an insert finds in its way."},
    {"", "COLMATCH", refused, "Pair the columns with COLMAP, which a macro can repeat."},
    {"", "SQLEXEC", refused, "It is carried out only as a clause of MAP."},
    {"", "DDLERROR", refused, "Replicat stops at a schema change that fails, since later rows depend on it."},
    {"", "GETREPLICATES IGNOREREPLICATES GETAPPLOPS IGNOREAPPLOPS", refused, kNoLoops},
    {"", "RMTHOSTOPTIONS DECRYPTTRAIL", harmless,
     "Paths always compress and use TLS, and readers decrypt by themselves."},
    {"", "EXTFILE RMTFILE", refused, "A load task writes no files. Give it RMTTASK REPLICAT, GROUP name."},
    {"", "SOURCECHARSET SOURCETIMEZONE REPLACEBADCHAR TRIMSPACES TRIMVARSPACES CUSEREXIT", refused, kOtherValues},
    {"", "MAXTRANSOPS DEFERAPPLYINTERVAL BEGIN", refused, kOtherTiming},
    {"", "SEQUENCE", refused,
     "Sequences follow by themselves if a TABLE matches their name, or one of the tables uses them."},
    {"", "SCHEMAEXCLUDE", refused, "Write TABLEEXCLUDE schema.* or MAPEXCLUDE schema.* instead."},
    {"", "DDLSUBST APPLYNOOPUPDATES NOAPPLYNOOPUPDATES", refused, "It would change what is applied."},
    {"", "PORT AUTOSTART AUTORESTART", refused, "It belongs in dirprm/mgr.prm."},
    {"", "ACCESSRULE", refused, "Users and their roles say who may do what. Add them with \"cairn user add\"."},

    {"TRANLOGOPTIONS",
     "INTEGRATEDPARAMS DBLOGREADER ARCHIVEDLOGONLY ASMUSER= ASMPASSWORD= ALTLOGDEST= ALTARCHIVELOGDEST=", harmless,
     "It says how to read another engine's log."},
    {"TRANLOGOPTIONS", "EXCLUDEUSER EXCLUDEUSERID EXCLUDETAG FILTERTABLE", refused, kNoLoops},
    {"DBOPTIONS", "INTEGRATEDPARAMS", harmless, kTunesOracle},
    {"DBOPTIONS", "SETTAG", refused, kNoLoops},
    {"DBOPTIONS", "HOST CONNECTIONPORT", refused, kStoredLogins},
    {"DBOPTIONS", "SUPPRESSTRIGGERS NOSUPPRESSTRIGGERS DEFERREFCONST", refused,
     "Ordinary triggers and foreign keys never act on the target. ENABLE ALWAYS makes a trigger fire."},
    {"FETCHOPTIONS", "USESNAPSHOT NOUSESNAPSHOT FETCHPKUPDATECOLS", harmless, kTunesOracle},
    {"DDLOPTIONS", "REPORT NOREPORT ADDTRANDATA", harmless,
     "Schema changes are always reported, and new tables prepared."},
    {"DDL", "EXCLUDE OPTYPE OBJTYPE OBJNAME INSTR UNMAPPED OTHER", refused,
     "Schema changes are carried for all of the tables, or for none."},
    {"SOURCEDEFS", "OVERRIDE", refused, kOtherValues},
    {"SOURCEDB", "USERID", refused, kStoredLogins},
    {"SOURCEDB", "LIBFILE", refused, "Cairn cannot yet write to Kafka or to files."},
    {"EXTTRAIL", "FORMAT RELEASE=", harmless, "A trail carries its format's version."},
    {"PURGEOLDEXTRACTS", "NOUSECHECKPOINTS", refused, "It would purge what has not been applied."},
    {"TABLE", "COMPARECOLS RESOLVECONFLICT", refused, "Cairn cannot yet detect conflicts."},
    {"SQLEXEC", "EXEC ALLPARAMS DBOP TRACE MAXVARCHARLEN PARAMBUFSIZE", refused,
     "A query runs once for each change, with values of any size."},
    {"TABLE", "SQLPREDICATE", refused, "Write it as WHERE (test)."},
    {"TABLE", "TARGET", refused, "A statement has one, and only in a MAP."},
    {"TABLE", "FETCHCOLS FETCHMODCOLS TRIMSPACES", refused, kOtherValues},
    {"TABLE", "EVENTACTIONS THREAD THREADRANGE", refused, kOtherTiming},
    {"GLOBALS", "GGSCHEMA= ENABLEMONITORING MGRSERVNAME=", harmless,
     "Cairn's own tables are in schema cairn, and its service is started by command."},
    {"RMTHOST", "COMPRESS COMPRESSTHRESHOLD= TCPBUFSIZE= TCPFLUSHBYTES= TIMEOUT=", harmless,
     "Paths always compress, and tune themselves."},
    {"RMTHOST", "ENCRYPT", refused, "Paths always use TLS. Remove it, with its key."},

    {"HEARTBEATTABLE", "PURGE_FREQUENCY= TARGETONLY PARTITIONED", harmless,
     "Replicat makes and purges its own tables."},
    {"DBLOGIN", "USERID", refused, kStoredLogins},
    {"ADD EXTRACT", "SCN LOGNUM LOGPOS EXTSEQNO EXTRBA", refused,
     "PostgreSQL's log has no such position. Give BEGIN NOW or LSN."},
    {"ADD REPLICAT", "NODBCHECKPOINT", refused, "Only a checkpoint in the target makes each transaction arrive once."},
    {"ADD EXTTRAIL", "SEQNO", refused, "Segments are numbered from 0."},
    {"REGISTER", "CONTAINER", harmless, "The login says which database it is."},
    {"SEND", "HANDLECOLLISIONS NOHANDLECOLLISIONS", refused,
     "Change the parameter file, then STOP and START the Replicat."},
};

struct Found {
  const ForeignWords* row = nullptr;
  bool takes_value = false;
};

Found find(std::string_view within, const std::string& word) {
  for (const ForeignWords& row : kForeign) {
    if (row.within != within || word.empty() || word.ends_with('=')) continue;
    const std::string words = fmt::format(" {} ", row.words);
    if (words.find(' ' + word + ' ') != std::string::npos) return {&row};
    if (words.find(' ' + word + "= ") != std::string::npos) return {&row, true};
  }
  return {};
}

std::string notice(const Statement& statement, const std::string& word, std::string_view reason) {
  return statement.error(fmt::format("{} has no effect. {}", word, reason)).what();
}

void skip_brackets(Statement& statement) {
  for (int depth = statement.accept("(") ? 1 : 0; depth > 0;) {
    if (statement.accept("(")) {
      ++depth;
    } else if (statement.accept(")")) {
      --depth;
    } else {
      statement.word("\")\"");
    }
  }
}

}  // namespace

std::span<const ForeignWords> foreign_table() { return kForeign; }

void refuse_foreign(Statement& statement, std::string_view within) {
  const std::string word = statement.peek();
  const ForeignWords* row = find(within, word).row;
  if (row != nullptr && row->verdict == refused) throw statement.error(word + " is refused", std::string(row->reason));
}

std::optional<std::string> take_foreign_option(Statement& statement, std::string_view within) {
  refuse_foreign(statement, within);
  const std::string word = statement.peek();
  const auto [row, takes_value] = find(within, word);
  if (row == nullptr) return std::nullopt;
  statement.accept(word);
  if (takes_value) statement.word("its value");
  skip_brackets(statement);
  return notice(statement, word, row->reason);
}

std::vector<std::string> take_foreign_parameter(Statement& statement) {
  constexpr std::string_view kOfOptions[] = {"TRANLOGOPTIONS", "DBOPTIONS", "FETCHOPTIONS", "DDLOPTIONS"};
  refuse_foreign(statement, "");
  const std::string name = statement.peek();
  std::vector<std::string> notices;
  if (const ForeignWords* row = find("", name).row) {
    notices.push_back(notice(statement, name, row->reason));
    statement.skip_rest();
  } else if (statement.accept("SOURCEDEFS")) {
    notices.push_back(notice(statement, name, "Trails describe their own tables."));
    statement.word("the file's name");
    refuse_foreign(statement, name);
  } else if (contains(kOfOptions, name) && statement.accept(name)) {
    do {
      const auto option = take_foreign_option(statement, name);
      if (!option)
        throw statement.error(fmt::format("Cairn does not know this option of {}", name),
                              "Remove it, if you can do without.");
      notices.push_back(*option);
    } while (!statement.done());
  }
  return notices;
}

}  // namespace cairn
