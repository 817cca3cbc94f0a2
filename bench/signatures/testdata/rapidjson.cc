// Instantiates Debian's RapidJSON (rapidjson-dev): parser, schemas, pointers and writers.
#include <cstdio>

#include <rapidjson/document.h>
#include <rapidjson/pointer.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/schema.h>
#include <rapidjson/stringbuffer.h>

using namespace rapidjson;

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  Document rules, input;
  rules.Parse<kParseFullPrecisionFlag | kParseCommentsFlag>(argv[1]);
  input.ParseInsitu<kParseIterativeFlag>(argv[2]);
  Pointer(argv[3]).Set(input, 1.5);

  SchemaDocument schema(rules);
  SchemaValidator validator(schema);
  StringBuffer text;
  if (input.Accept(validator)) {
    PrettyWriter<StringBuffer> writer(text);
    input.Accept(writer);
  } else {
    validator.GetInvalidDocumentPointer().StringifyUriFragment(text);
  }
  return puts(text.GetString()) < 0;
}
