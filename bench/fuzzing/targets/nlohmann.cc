#include <nlohmann/json.hpp>

// Most inputs end in an exception.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    try {
        nlohmann::json::parse(data, data + size).dump();
    } catch (const nlohmann::json::exception &) {
    }
    return 0;
}
