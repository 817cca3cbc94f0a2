"""Each round searches a graph, evaluates objects, and handles JSON, text and big numbers."""
import collections
import heapq
import json
import random
import re
import sys


def shortest_paths(rng, size=2500):
    edges = [[(rng.randrange(size), rng.randrange(1, 50)) for _ in range(4)] for _ in range(size)]
    best, queue = {}, [(0, 0)]
    while queue:
        distance, node = heapq.heappop(queue)
        if node not in best:
            best[node] = distance
            for neighbour, length in edges[node]:
                heapq.heappush(queue, (distance + length, neighbour))
    return sum(best.values())


class Number:
    def __init__(self, value):
        self.value = value

    def evaluate(self, x):
        return self.value + x


class Product:
    def __init__(self, left, right):
        self.left, self.right = left, right

    def evaluate(self, x):
        return (self.left.evaluate(x) * self.right.evaluate(x) + 1) % 1000003


def expression(rng, depth):
    if depth == 0:
        return Number(rng.randrange(100))
    return Product(expression(rng, depth - 1), expression(rng, depth - 1))


def documents(rng):
    rows = [{"id": i, "name": f"user {rng.randrange(400):x}", "score": rng.random()} for i in range(1500)]
    text = json.dumps(sorted(rows, key=lambda row: (row["name"], -row["score"])))
    names = collections.Counter(re.findall(r"user (\w+)", text))
    return len(json.loads(text)), names.most_common(1)


for seed in range(int(sys.argv[1])):
    generator = random.Random(seed)
    tree = expression(generator, 10)
    digits = sum(map(int, str(7 ** (4000 + seed))))
    print(shortest_paths(generator), sum(tree.evaluate(x) for x in range(25)), documents(generator), digits)
