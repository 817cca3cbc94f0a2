// pipeline BATCHES: one thread makes messages; another indexes and frees them.
#include <condition_variable>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <queue>
#include <random>
#include <string>
#include <thread>
#include <vector>

using Message = std::map<std::string, std::string>;
using Batch = std::vector<std::shared_ptr<Message>>;

class Channel {
  std::mutex mutex;
  std::condition_variable changed;
  std::queue<Batch> batches;

public:
  void send(Batch batch) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return batches.size() < 16; });
    batches.push(std::move(batch));
    changed.notify_all();
  }

  Batch receive() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return !batches.empty(); });
    Batch batch = std::move(batches.front());
    batches.pop();
    changed.notify_all();
    return batch;
  }
};

static void produce(Channel &channel, int batches) {
  std::minstd_rand random;
  while (batches-- > 0) {
    Batch batch;
    for (int i = 0; i < 200; i++) {
      auto &message = *batch.emplace_back(std::make_shared<Message>());
      message["topic"] = "sensors/building-" + std::to_string(random() % 2000);
      message["body"].assign(10 + random() % 200, 'x');
    }
    channel.send(std::move(batch));
  }
  channel.send({});
}

int main(int, char **argv) {
  Channel channel;
  std::thread producer(produce, std::ref(channel), std::stoi(argv[1]));
  std::map<std::string, std::shared_ptr<Message>> latest;
  size_t sum = 0;
  for (Batch batch; !(batch = channel.receive()).empty();)
    for (auto &message : batch) {
      sum = sum * 31 + std::hash<std::string>()(message->at("topic") + message->at("body"));
      latest[message->at("topic")] = message;
    }
  producer.join();
  std::printf("%zu %zx\n", latest.size(), sum);
}
