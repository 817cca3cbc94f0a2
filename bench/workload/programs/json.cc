// json FILE ROUNDS: parses an array of orders, adds a total to each, and prints it again.
#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>

#include <rapidjson/document.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

int main(int, char **argv) {
  std::ostringstream file;
  file << std::ifstream(argv[1]).rdbuf();
  const std::string text = file.str();
  for (int round = std::stoi(argv[2]); round > 0; round--) {
    rapidjson::Document orders;
    if (orders.Parse(text.c_str()).HasParseError()) return 2;
    for (auto &order : orders.GetArray()) {
      double total = round;
      for (const auto &item : order["items"].GetArray()) total += item["count"].GetInt() * item["price"].GetDouble();
      order.AddMember("total", total, orders.GetAllocator());
      order.RemoveMember("paid");
    }
    rapidjson::StringBuffer out;
    if (round % 2) {
      rapidjson::Writer<rapidjson::StringBuffer> writer(out);
      orders.Accept(writer);
    } else {
      rapidjson::PrettyWriter<rapidjson::StringBuffer> writer(out);
      orders.Accept(writer);
    }
    std::printf("%zx\n", std::hash<std::string_view>()({out.GetString(), out.GetSize()}));
  }
}
