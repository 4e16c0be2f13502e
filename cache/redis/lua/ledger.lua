-- The start of every script that changes a bucket. Each entry is a hash at
-- prefix.."e:"..key with these fields:
--   h head   p payload   v vector   t tenant   c creation time, sortable
-- The ledger says which entries exist. An entry's own expiry in Redis only
-- makes sure that its text goes when no replica is left to sweep it.
local RECORDS = KEYS[1] -- key: tenant, size, creation time; 'bytes': their total
local AGE = KEYS[2] -- creation time .. key, in lexical order
local EXPIRY = KEYS[3] -- keys by discard time, in milliseconds
local TENANTS = KEYS[4] -- tenants by bytes held
local QUEUE = KEYS[5] -- unpinned keys by last use

local prefix = RECORDS:sub(1, -#'records' - 1)
local declared = {}
for _, name in ipairs(KEYS) do declared[name] = true end

local function entry(key) return prefix .. 'e:' .. key end
-- A tenant's queue may lag behind QUEUE, until oldest.lua reads it.
local function queue(tenant) return QUEUE .. ':' .. tenant end

local function record(key)
  local packed = redis.call('HGET', RECORDS, key)
  if not packed then return nil end
  local tenant, size, created = cmsgpack.unpack(packed)
  return { key = key, tenant = tenant, size = size, created = created }
end

local function charge(tenant, bytes)
  if bytes == 0 then return end
  redis.call('HINCRBY', RECORDS, 'bytes', bytes)
  if tonumber(redis.call('ZINCRBY', TENANTS, bytes, tenant)) <= 0 then redis.call('ZREM', TENANTS, tenant) end
end

local function save(r)
  redis.call('HSET', RECORDS, r.key, cmsgpack.pack(r.tenant, r.size, r.created))
end

local function unlist(r)
  redis.call('HDEL', RECORDS, r.key)
  redis.call('ZREM', AGE, r.created .. r.key)
  redis.call('ZREM', EXPIRY, r.key)
  redis.call('ZREM', QUEUE, r.key)
  if declared[queue(r.tenant)] then redis.call('ZREM', queue(r.tenant), r.key) end
  charge(r.tenant, -r.size)
end

-- Start afresh if a part of the ledger was lost, as under an allkeys eviction
-- policy. An entry that a purge could not find must not be served.
local listed = math.max(redis.call('HLEN', RECORDS) - 1, 0)
if redis.call('ZCARD', AGE) ~= listed or redis.call('ZCARD', EXPIRY) ~= listed
    or (listed > 0) ~= (redis.call('EXISTS', TENANTS) == 1) then
  redis.call('UNLINK', RECORDS, AGE, EXPIRY, TENANTS, QUEUE)
end
