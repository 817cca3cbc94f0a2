#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    using namespace rapidjson;
    Document document;
    if (document.Parse<kParseIterativeFlag | kParseValidateEncodingFlag | kParseCommentsFlag>(data, size).HasParseError())
        return 0;
    StringBuffer text;
    Writer<StringBuffer> writer(text);
    document.Accept(writer);
    return 0;
}
