#include <boost/json/parse.hpp>
#include <regex>

#include "support.h"

namespace cairn::test {
namespace {

struct Dumped : Pair {
  Dumped() {
    on_both("create table item (id int primary key, name text, price numeric); create table other (v int)");
    start();
    source.sql(R"(insert into item values (1, E'it''s\n"é"', 1.50), (2, null, null); insert into other values (1))");
    between = source.sql("select pg_current_wal_lsn()");
    time_between = source.sql("select clock_timestamp()");
    source.sql("update item set id = 3 where id = 1; delete from item where id = 2; truncate other");
    wait();
  }

  std::string dump(std::vector<std::string> options, const std::string& trail = "flow") const {
    options.push_back(trail);
    return sandbox::run_checked(home.command("cairn-logdump", options));
  }

  // The kinds of the JSON records, joined.
  std::string kinds(std::vector<std::string> options) const {
    options.emplace_back("--json");
    std::istringstream lines(dump(options));
    std::string found;
    for (std::string line; std::getline(lines, line);)
      found += std::string(boost::json::parse(line).at("record").as_string()) + ' ';
    return found;
  }

  Path segment() const { return home.deployment().trail_folder() / "flow000000000"; }

  std::string between;
  std::string time_between;
};

}  // namespace

TEST_CASE_METHOD(Dumped, "logdump prints, filters and counts") {
  CHECK_THAT(dump({}), Contains("segment 0 of trail") &&
                           Contains("TABLE    public.item (id int4 key, name text, price numeric)") &&
                           Contains(R"(UPDATE   public.item (id=1) to (id=3, name='it''s\x0a"é"', price=1.50))"));
  CHECK_THAT(dump({"--json"}),
             Contains(R"("before":{"id":"1"},"after":{"id":"3","name":"it's\n\"é\"","price":"1.50"})"));
  CHECK(kinds({"--header"}) == "header ");
  CHECK(kinds({"--table", "other"}) == "begin insert commit begin truncate commit ");
  CHECK(kinds({"--op", "DELETE", "--op", "update", "--table", "public.i*"}) == "begin update delete commit ");
  CHECK(kinds({"--to-csn", between}) == "begin insert insert insert commit ");
  const std::string last = format_csn(home.status("flow_ex").last.csn);
  CHECK(kinds({"--csn", last}) == "begin update delete truncate commit ");
  CHECK(kinds({"--from-csn", last}) == kinds({"--since", time_between}));
  CHECK(kinds({"--until", time_between}) == kinds({"--to-csn", between}));
  CHECK_THAT(dump({"--count", "--json"}, segment()),
             Contains(R"("table":"item","inserts":2,"updates":1,"deletes":1,"truncates":0)"));
  CHECK_THAT(dump({"--count"}), Contains("in 2 transactions"));
  CHECK(sandbox::Child(home.command("cairn-logdump", {"flow", "--op", "upsert"})).finish().status == 2);
}

TEST_CASE_METHOD(Dumped, "logdump takes GoldenGate's commands") {
  const auto answer = [&](const std::string& commands) {
    const std::string out =
        sandbox::run_checked(home.command("cairn-logdump", {}), "open ./dirdat/flow000000000\r\n" + commands);
    return std::regex_replace(out.substr(out.find('\n') + 1), std::regex(" +"), " ");
  };
  const auto lines = [&](const std::string& commands) { return std::ranges::count(answer(commands), '\n'); };
  CHECK(lines("n") == 1);
  CHECK(lines("next 3\nquit\nn") == 3);
  CHECK_THAT(answer("count detail"), Contains("total 3 1 1 1\nin 2 transactions"));
  CHECK_THAT(answer("sfet\ncount"), Contains("COMMIT transaction 1") && Contains("total 0 1 1 1\nin 1 transaction"));
  CHECK_THAT(answer("scanforendtrans\npos first\ncount"), Contains("total 3 1 1 1"));
  CHECK_THAT(answer("filter include filename public.item\nfilter exclude rectype insert\nn 9"),
             Contains("UPDATE") && Contains("DELETE") && !Contains("INSERT") && !Contains("other") &&
                 Contains("End of the file"));
  CHECK_THAT(answer("filter inc rectype truncate\ncount\nfilter clear\ncount"),
             Contains("total 0 0 0 1") && Contains("total 3 1 1 1"));
  CHECK_THAT(answer("filter rectype insert\nposition eof\npos reverse\nn 2"),
             Catch::Matches(R"([^]*public.other \(v=1\)\n.*\(id=2,.*\n)"));
  CHECK_THAT(answer("ghdr on\ndetail data\nreclen 2\nusertoken on\nfilter rectype update\nn"),
             Contains("transaction 2, committed") && Contains("column 1 name text, length 9: 'it") && !Contains("é"));
  CHECK_THAT(answer("ggstoken on\nghdr off\nfilter rectype update\nn"), !Contains("committed"));
  CHECK_THAT(answer("fileheader on"), Contains("segment 0 of trail"));
  CHECK(answer("n\nsfh\nscanforheader prev").ends_with(answer("n")));
  CHECK_THAT(answer("help"), Contains("NEXTTRAIL"));

  CHECK_THAT(error_of([&] { answer("nexttrail"); }), Contains("stdin:2") && Contains("last segment"));
  home.shell("SEND flow_ex, ROLLOVER");
  CHECK_THAT(answer("nexttrail\nfileheader on"), Contains("segment 1 of trail"));
  CHECK_THAT(error_of([&] { answer("cuont"); }), Contains("word is COUNT"));
}

TEST_CASE_METHOD(Dumped, "logdump cuts a damaged trail back to its last whole transaction, and keeps the rest") {
  CHECK_THAT(error_of([&] { dump({"--cut"}); }), Contains("another process"));
  home.cairn({"stop", "flow"});
  CHECK_THAT(dump({"--cut"}), Contains("nothing was cut"));
  const std::string whole = dump({"--op", "delete"});
  const std::uint64_t second = std::stoull(whole.substr(whole.find(':') + 1));
  File(segment(), File::Mode::write).write_at(second + 60, "\xA5\x5A");
  const std::string damaged = read_file(segment());
  CHECK_THAT(
      sandbox::run_checked(home.command("cairn-logdump", {}), fmt::format("open flow000000000\npos {}\nsfh", second)),
      Contains("Passed over"));

  const std::string report = dump({"--cut"});
  CHECK_THAT(report, Contains("now ends with transaction 1"));
  CHECK_THAT(dump({"--verify"}), Contains("All checksums match: 3 changes in 1 transaction"));
  const std::size_t kept = report.find("kept in ") + 8;
  CHECK(read_file(Path(report.substr(kept, report.find(".\n", kept) - kept)) / segment().filename()) == damaged);

  // The source has let go of what was cut, so the flow must not go on as if nothing were missing.
  source.sql("insert into other values (2)");
  home.attempt({"start", "flow"});
  CHECK_THAT(failure(), Contains("reload"));
  home.cairn({"reload", "flow", "--all"});
  expect_equal();
}

TEST_CASE_METHOD(Dumped, "logdump follows a live trail") {
  const sandbox::Child following(home.command("cairn-logdump", {"flow", "--follow"}));
  eventually("it has shown the past", [&] { return following.output_so_far().find("TRUNCATE") != std::string::npos; });
  source.sql("insert into other values (4242)");
  eventually("it shows the new row", [&] { return following.output_so_far().find("(v=4242)") != std::string::npos; });
  CHECK_THAT(following.output_so_far(), Contains("transaction 3"));
}

TEST_CASE_METHOD(Dumped, "logdump finds a damaged byte") {
  home.cairn({"stop", "flow"});
  CHECK_THAT(dump({"--verify"}), Contains("All checksums match: 6 changes in 2 transactions"));
  File(segment(), File::Mode::write).write_at(file_size(segment()) / 2, "\xA5\x5A");
  const auto outcome = sandbox::Child(home.command("cairn-logdump", {"flow", "--verify"})).finish();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Contains("flow000000000\" is damaged at offset"));
}

}  // namespace cairn::test
