-- Each round builds trees, sorts, handles strings, and runs closures and coroutines.
local seed = 1
local function random(n)
  seed = (seed * 1103515245 + 12345) % 2147483648
  return (seed >> 8) % n + 1
end

local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local function size(node)
  return node[1] and 1 + size(node[1]) + size(node[2]) or 1
end

local function sorting()
  local list = {}
  for i = 1, 5000 do list[i] = random(1000000) end
  table.sort(list, function(a, b) return a > b end)
  return list[100]
end

local function strings()
  local parts, counts, distinct = {}, {}, 0
  for i = 1, 5000 do parts[i] = string.format("key%x=%d", random(900), i) end
  local text = table.concat(parts, ";")
  for key, value in text:gmatch("(%w+)=(%d+)") do counts[key] = (counts[key] or 0) + tonumber(value) end
  for _ in pairs(counts) do distinct = distinct + 1 end
  return distinct + #text:gsub("%d+", string.reverse)
end

local Body = {}
Body.__index = Body
function Body:step(dt)
  local pull = dt / math.sqrt(self.x * self.x + self.y * self.y) ^ 3
  self.vx, self.vy = self.vx - self.x * pull, self.vy - self.y * pull
  self.x, self.y = self.x + self.vx * dt, self.y + self.vy * dt
end

local function orbit()
  local body = setmetatable({ x = 1, y = 0, vx = 0, vy = 1.1 }, Body)
  for _ = 1, 25000 do body:step(0.001) end
  return math.floor(body.x * 1e6)
end

local function primes(limit)
  return coroutine.wrap(function()
    local composite = {}
    for i = 2, limit do
      if not composite[i] then
        coroutine.yield(i)
        for multiple = i * i, limit, i do composite[multiple] = true end
      end
    end
  end)
end

for round = 1, tonumber(arg[1]) do
  local sum = 0
  for prime in primes(30000 + round) do sum = sum + prime end
  print(size(tree(13)), sorting(), strings(), orbit(), sum)
end
