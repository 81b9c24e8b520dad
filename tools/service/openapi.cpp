#include <boost/json/serialize.hpp>

#include "common/text.h"
#include "tools/service/route.h"

namespace cairn::service {
namespace {

json::object schema_of(const Field& field) {
  json::object schema{{"description", field.summary}};
  if (!field.type.empty()) schema["type"] = field.type;
  if (field.type == "array") schema["items"].emplace_object();
  return schema;
}

json::object content(const json::object& schema) { return {{"application/json", json::object{{"schema", schema}}}}; }

json::object operation_of(const Route& route) {
  json::array parameters;
  json::object properties;
  for (std::size_t at = 0; (at = route.path.find('{', at)) != std::string::npos; ++at) {
    parameters.push_back({{"name", route.path.substr(at + 1, route.path.find('}', at) - at - 1)},
                          {"in", "path"},
                          {"required", true},
                          {"schema", json::object{{"type", "string"}}}});
  }
  for (const Field& field : route.fields) {
    if (!field.name.starts_with('?')) {
      properties[field.name] = schema_of(field);
    } else {
      parameters.push_back({{"name", field.name.substr(1)}, {"in", "query"}, {"schema", schema_of(field)}});
    }
  }
  constexpr const char* kRoles[] = {"none", "path", "read-only", "operator"};
  const json::object reply = content({{"$ref", "#/components/schemas/reply"}});
  json::object done{{"description", "Done"}};
  if (std::holds_alternative<Handler*>(route.handler)) done["content"] = reply;
  json::object operation{
      {"summary", route.summary},
      {"x-least-role", kRoles[static_cast<int>(route.access)]},
      {"parameters", parameters},
      {"responses",
       json::object{{"2XX", done},
                    {"default", json::object{{"description", "Its last message is the error"}, {"content", reply}}}}}};
  if (route.access == Access::anyone) operation["security"].emplace_array();
  if (!properties.empty()) {
    operation["requestBody"] = json::object{{"content", content({{"type", "object"}, {"properties", properties}})}};
  }
  return operation;
}

json::object reply_schema() {
  json::object texts;
  for (const char* name : {"code", "severity", "title", "detail", "hint", "issued", "type"})
    texts[name] = json::object{{"type", "string"}};
  const json::object message{{"type", "object"}, {"properties", texts}};
  return {{"type", "object"},
          {"required", json::array{"messages"}},
          {"properties", json::object{{"messages", json::object{{"type", "array"}, {"items", message}}},
                                      {"response", json::object{{"type", "object"}}}}}};
}

}  // namespace

net::Reply openapi(const Call&) {
  json::object paths;
  for (const Route& route : route_table()) {
    json::value& item = paths.emplace(route.whole_path(), json::object()).first->value();
    item.as_object()[lower(std::string(route.method))] = operation_of(route);
  }
  json::object schemes;
  json::array either;
  for (const char* scheme : {"basic", "bearer"}) {
    schemes[scheme] = json::object{{"type", "http"}, {"scheme", scheme}};
    either.emplace_back(json::object{{scheme, json::array()}});
  }
  const json::object document{
      {"openapi", "3.0.3"},
      {"info", json::object{{"title", "Cairn"}, {"version", CAIRN_VERSION}}},
      {"security", either},
      {"paths", paths},
      {"components", json::object{{"securitySchemes", schemes}, {"schemas", json::object{{"reply", reply_schema()}}}}}};
  return {200, json::serialize(document), {{"content-type", "application/json"}}};
}

}  // namespace cairn::service
