// Structs as JSON, and as the versioned files of a deployment. Describe a struct with BOOST_DESCRIBE_STRUCT.
// A field that a file lacks keeps its default, so adding a field needs no new version.
#pragma once

#include <fmt/core.h>

#include <boost/describe.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/mp11/algorithm.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/bytes.h"
#include "common/error.h"
#include "common/file.h"
#include "common/table.h"

namespace cairn {

inline constexpr int kRecordVersion = 1;

BOOST_DESCRIBE_STRUCT(TableName, (), (schema, table))
BOOST_DESCRIBE_STRUCT(ColumnType, (), (name, modifier, kind))

// Stored messages may quote a path or a server's words that are not UTF-8.
inline boost::json::value parse_json(std::string_view text) {
  boost::json::parse_options options;
  options.allow_invalid_utf8 = true;
  return boost::json::parse(text, {}, options);
}

template <class Struct>
using Fields = boost::describe::describe_members<Struct, boost::describe::mod_public>;

template <class T>
boost::json::value to_json(const T& value) {
  if constexpr (boost::describe::has_describe_enumerators<T>::value) {
    return boost::describe::enum_to_string(value, "");
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<std::underlying_type_t<T>>(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return boost::json::value(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_json(*value) : nullptr;
  } else if constexpr (requires { value.begin(); }) {
    boost::json::array items;
    for (const auto& item : value) items.push_back(to_json(item));
    return items;
  } else {
    boost::json::object object;
    boost::mp11::mp_for_each<Fields<T>>([&](auto field) { object[field.name] = to_json(value.*field.pointer); });
    return object;
  }
}

// The same without the fields that have their default.
template <class T>
boost::json::value to_sparse_json(const T& value) {
  if constexpr (boost::describe::has_describe_members<T>::value) {
    boost::json::object object;
    static const T usual{};
    boost::mp11::mp_for_each<Fields<T>>([&](auto field) {
      if (!(value.*field.pointer == usual.*field.pointer)) object[field.name] = to_sparse_json(value.*field.pointer);
    });
    return object;
  } else if constexpr (requires { value.has_value(); }) {
    return to_sparse_json(*value);
  } else if constexpr (requires { value.emplace_back(); }) {
    boost::json::array items;
    for (const auto& item : value) items.push_back(to_sparse_json(item));
    return items;
  } else {
    return to_json(value);
  }
}

template <class T>
void from_json(const boost::json::value& json, T& value) {
  if constexpr (boost::describe::has_describe_enumerators<T>::value) {
    if (!boost::describe::enum_from_string(json.as_string().c_str(), value))
      throw std::invalid_argument("unknown word");
  } else if constexpr (std::is_enum_v<T>) {
    value = T{json.to_number<std::underlying_type_t<T>>()};
  } else if constexpr (std::is_same_v<T, bool>) {
    value = json.as_bool();
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = json.to_number<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = std::string_view(json.as_string());
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) from_json(json, value.emplace());
  } else if constexpr (requires { value.begin(); }) {
    for (const auto& item : json.as_array()) from_json(item, value.emplace_back());
  } else {
    boost::mp11::mp_for_each<Fields<T>>([&](auto field) {
      const auto* member = json.as_object().if_contains(field.name);
      if (member != nullptr && !member->is_null()) from_json(*member, value.*field.pointer);
    });
  }
}

template <class Struct>
Struct parse_struct(std::string_view text) {
  try {
    Struct value;
    from_json(parse_json(text), value);
    return value;
  } catch (const std::exception& problem) {
    throw Malformed(problem.what());
  }
}

template <class Struct>
std::string encode_record(const Struct& record) {
  boost::json::value json = to_json(record);
  json.as_object()["version"] = kRecordVersion;
  return boost::json::serialize(json) + '\n';
}

template <class Struct>
void write_record(const Path& path, const Struct& record) {
  replace_file(path, encode_record(record));
}

template <class Struct>
std::optional<Struct> read_record(const Path& path) {
  if (!exists(path)) return std::nullopt;
  const std::string text = read_file(path);
  Struct record;
  int version = 0;
  try {
    const boost::json::value json = parse_json(text);
    from_json(json.at("version"), version);
    if (version == kRecordVersion) from_json(json, record);
  } catch (const std::exception&) {
    throw Error(kFileFormat, fmt::format("\"{}\" is damaged", path.string()), "", "Restore it from a backup.");
  }
  if (version != kRecordVersion) {
    throw Error(kFileFormat, fmt::format("\"{}\" has format version {}", path.string(), version), "",
                "Use the newer Cairn that wrote it.");
  }
  return record;
}

}  // namespace cairn
