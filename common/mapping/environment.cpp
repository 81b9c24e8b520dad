#include "common/mapping/environment.h"

#include <sys/utsname.h>

#include "common/mapping/expression_parser.h"
#include "common/mapping/moment.h"
#include "common/text.h"

namespace cairn::mapping {
namespace {

using enum EnvironmentKey::Needs;

Datum operation_of(const Scope& scope) { return Datum::of(upper(std::string(operation_name(scope.operation)))); }

template <auto Header::* kField>
Datum number_in(const Scope& scope) {
  return Datum::number(static_cast<std::int64_t>(scope.header.*kField));
}

Datum host_name(const Scope&) {
  utsname machine{};
  ::uname(&machine);
  return Datum::of(machine.nodename);
}

constexpr std::string_view kTableName = "'GGHEADER', 'TABLENAME'";

constexpr EnvironmentKey kKeys[] = {
    {"'GGHEADER', 'OPTYPE'", "", "INSERT, UPDATE or DELETE, as it was in the trail.", nothing, operation_of},
    {"'GGHEADER', 'BEFOREAFTERINDICATOR'", "", "BEFORE for a delete or an update's old row, and else AFTER.", nothing,
     [](const Scope& scope) { return Datum::of(scope.is_before_image ? "BEFORE" : "AFTER"); }},
    {"'GGHEADER', 'COMMITTIMESTAMP'", "", "The source's commit time as local time, with its offset.", nothing,
     [](const Scope& scope) {
       return Datum::of(local_moment(static_cast<std::int64_t>(scope.header.commit_time), true),
                        TypeKind::timestamp_tz);
     }},
    {kTableName, "", "The source's schema.table.", nothing, nullptr},
    {"'GGHEADER', 'LOGRBA'", "", "The CSN as a number.", csn, number_in<&Header::csn>},
    {"'GGHEADER', 'LOGPOSITION'", "", "The change's number in its transaction. After LOGRBA, it orders all changes.",
     trail, number_in<&Header::number>},
    {"'TRANSACTION', 'CSN'", "", "The CSN, as in 0/16B3748.", csn,
     [](const Scope& scope) { return Datum::of(format_csn(scope.header.csn)); }},
    {"'RECORD', 'FILESEQNO'", "", "The number of the trail's segment.", trail, number_in<&Header::segment>},
    {"'RECORD', 'FILERBA'", "", "The offset of the frame in it.", trail, number_in<&Header::offset>},
    {"'GGENVIRONMENT', 'GROUPNAME'", "", "The group's name in capitals.", nothing, nullptr},
    {"'GGENVIRONMENT', 'HOSTNAME'", "", "The name of the machine that the group runs on.", nothing, host_name},
    {"'JULIANTIMESTAMP'", "", "The present, in UTC, for @DATE's JTS.", nothing,
     [](const Scope&) { return Datum::number(static_cast<std::int64_t>(now()) + kJulianMicrosOf1970); }},
    {"'LASTERR', 'DBERRNUM'", "", "The SQLSTATE, or RAISEERROR's number.", error,
     [](const Scope& scope) { return Datum::of(scope.error->state); }},
    {"'LASTERR', 'DBERRMSG'", "", "The error's message.", error,
     [](const Scope& scope) { return Datum::of(scope.error->message); }},
    {"'LASTERR', 'OPTYPE'", "", "The operation that failed.", error, operation_of},
    {"'LASTERR', 'ERRTYPE'", "", "MAP if the mapping failed, and DB if the target refused.", error,
     [](const Scope& scope) { return Datum::of(scope.error->in_mapping ? "MAP" : "DB"); }},
};

}  // namespace

std::span<const EnvironmentKey> environment_table() { return kKeys; }

void prepare_environment(Expression& call, ExpressionContext& context) {
  std::string name;
  for (const Expression& word : call.arguments)
    name += fmt::format("{}'{}'", name.empty() ? "" : ", ", upper(word.constant.text));
  const auto* key = std::ranges::find(kKeys, name, &EnvironmentKey::name);
  if (key == std::end(kKeys)) {
    std::vector<std::string_view> names(std::size(kKeys));
    std::ranges::transform(kKeys, names.begin(), &EnvironmentKey::name);
    throw Error(kSyntax, fmt::format("@GETENV has no {}", name), "",
                fmt::format("The nearest is {}. HELP @GETENV lists all.", nearest(name, names)));
  }
  if (key->needs != nothing && context.kind == GroupKind::extract) {
    throw Error(kSyntax, fmt::format("Extract does not know {} while it writes a change", name), "",
                "Use this @GETENV in the MAP, which needs no token for it.");
  }
  if (key->needs == error && !context.is_for_exceptions) {
    throw Error(kSyntax, "LASTERR is known only for a row that has failed", "",
                "Use it in MAPEXCEPTION, or after EXCEPTIONSONLY.");
  }
  context.uses_csn |= key->needs == csn;
  call.arguments[0].place = key - std::begin(kKeys);
  if (key->read != nullptr) return;
  call = name == kTableName ? Expression{.kind = Expression::Kind::table_name}
                            : Expression{.constant = Datum::of(upper(context.group))};
}

Datum read_environment(std::span<const Expression> arguments, const Scope& scope) {
  return kKeys[arguments[0].place].read(scope);
}

}  // namespace cairn::mapping
