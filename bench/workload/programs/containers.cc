// containers STEPS: a document store that keeps replacing, linking and dropping its entries.
#include <cstdio>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

struct Document {
  std::string title;
  std::vector<std::string> words;
  std::weak_ptr<Document> earlier;
};

int main(int, char **argv) {
  std::minstd_rand random;
  std::map<std::string, std::shared_ptr<Document>> byTitle;
  std::unordered_map<std::string, int> uses;
  std::deque<std::shared_ptr<Document>> recent;
  size_t sum = 0;
  for (int step = std::stoi(argv[1]); step > 0; step--) {
    auto document = std::make_shared<Document>();
    document->title = "documents/section-" + std::to_string(random() % 8000);
    for (int n = random() % 5; n > 0; n--) {
      document->words.emplace_back(4 + random() % 30, 'a' + random() % 26);
      uses[document->words.back()]++;
    }
    if (auto found = byTitle.lower_bound(document->title); found != byTitle.end()) {
      document->earlier = found->second;
      if (auto older = found->second->earlier.lock()) sum += older->words.size();
      if (step % 3 == 0) byTitle.erase(found);
    }
    byTitle[document->title] = document;
    recent.push_back(std::move(document));
    if (recent.size() > 500) recent.pop_front();
  }
  for (const auto &[title, document] : byTitle) sum = sum * 31 + title.size() + document->words.size();
  std::printf("%zu %zu %zx\n", byTitle.size(), uses.size(), sum);
}
