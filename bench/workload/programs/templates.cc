// Input for the compiler: COPIES instances of a search over the standard containers.
#include <algorithm>
#include <utility>
#include <vector>

template <int Kind> struct Edge {
  int from, to;
  long weight[Kind + 1];
  bool operator<(const Edge &other) const { return weight[Kind] < other.weight[Kind]; }
};

template <int Kind> long spanningTree(int nodes, long (*weigh)(int, int)) {
  std::vector<Edge<Kind>> edges;
  std::vector<int> parent(nodes, -1);
  for (int from = 0; from < nodes; from++)
    for (int to = 0; to < from; to++) {
      edges.push_back({from, to, {}});
      edges.back().weight[Kind] = weigh(from, to);
    }
  std::sort(edges.begin(), edges.end());
  auto root = [&](int node) {
    while (parent.at(node) >= 0) node = parent[node];
    return node;
  };
  long total = 0;
  for (const auto &edge : edges)
    if (int a = root(edge.from), b = root(edge.to); a != b) {
      parent[a] = b;
      total += edge.weight[Kind];
    }
  return total;
}

template <int... Kinds> long all(std::integer_sequence<int, Kinds...>, int nodes, long (*weigh)(int, int)) {
  return (spanningTree<Kinds>(nodes, weigh) + ...);
}

long run(int nodes, long (*weigh)(int, int)) { return all(std::make_integer_sequence<int, COPIES>(), nodes, weigh); }
