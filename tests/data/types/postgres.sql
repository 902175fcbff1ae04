-- Run by ./record. `stream` is called once the snapshots are over.
CREATE EXTENSION hstore;
CREATE EXTENSION ltree;
CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE DOMAIN price AS numeric(8, 2);

CREATE TABLE wide (
  id int PRIMARY KEY, flag boolean, small smallint, big bigint, object oid, single real,
  twice double precision, fixed numeric(38, 9), whole numeric(20, 0), loose numeric, cost price,
  cash money, padded char(4), words text, nocase citext, raw bytea, bit1 bit(1), bits bit(12),
  day date, clock time, clock3 time(3), clockz timetz, stamp timestamp, stamp3 timestamp(3),
  zoned timestamptz, span interval, uid uuid, doc json, docb jsonb, markup xml, feeling mood,
  pairs hstore, path ltree, address inet, network cidr, mac macaddr, ids int4range, spot point,
  numbers int[], names text[], amounts numeric(6, 2)[], days date[], stamps timestamp[],
  moments timestamptz[], uids uuid[], flags boolean[]);

CREATE PROCEDURE fill(first int) LANGUAGE sql AS $$
  INSERT INTO wide VALUES
    (first, true, 32767, 9223372036854775807, 4294967295, 1.1, 0.1,
     12345678901234567890123456789.123456789, 18446744073709551616, 0.000000000000000000000000123,
     649.00, 12.34, 'ab', E'é "q" \\ \n\t\x01 😀', 'MiXed', '\x00fffe10', B'1', B'101000000011',
     '2026-02-28', '23:59:59.000001', '01:02:03.5', '12:00:00+02', '2026-02-28 23:59:59.999999',
     '2026-02-28 10:00:00.123', '2026-02-28 23:59:59.5+02', '3 days 04:05:06.789',
     '00000000-0000-4000-8000-000000000001', '{"a":  1.50}', '{"a": [1, null]}', '<a>b</a>', 'glad',
     'k=>v', 'a.b', '192.0.2.1', '192.0.2.0/24', '08:00:2b:01:02:03', '[1,5)', '(1.5,-2)',
     '{1,NULL,3}', '{"a b","c,d"}', '{1.50,-0.01}', '{2026-02-28}', '{"2026-02-28 10:00:00.5"}',
     '{"2026-02-28 10:00:00+00"}', '{00000000-0000-4000-8000-000000000002}', '{t,f}');
  INSERT INTO wide (id, flag, small, big, single, twice, fixed, whole, loose, cash, words, raw, day,
                    clock, clock3, stamp, stamp3, zoned, span, docb, numbers) VALUES
    (first + 1, false, -32768, -9223372036854775808, 'NaN', '-Infinity', -0.000000001, 1234, -128,
     -0.01, '', '', '1969-12-31', '00:00:00', '00:00:00', '1969-12-31 23:59:59.000001',
     '1899-12-31 23:59:59.123', '1969-12-31 23:59:59.999999+00', '-1.5 seconds', 'null', '{}');
  INSERT INTO wide (id) VALUES (first + 2);
$$;
CALL fill(1);

-- Values that not every mode can carry.
CREATE TABLE extremes (id int PRIMARY KEY, loose numeric, day date, clock time, stamp timestamp,
                       stamp3 timestamp(3), zoned timestamptz);

-- Stored out of line and uncompressed, so that an update leaves them out.
CREATE TABLE toasted (id int PRIMARY KEY, revision int, words text, raw bytea, docb jsonb,
                      markup xml, pairs hstore, loose numeric, numbers int[], bigs bigint[],
                      names text[], uids uuid[], raws bytea[], docs jsonb[], days date[],
                      amounts numeric(6, 2)[], ratios float8[], flags boolean[]);
SELECT format('ALTER TABLE toasted ALTER %I SET STORAGE EXTERNAL', attname) FROM pg_attribute
  WHERE attrelid = 'toasted'::regclass AND attlen = -1 \gexec

CREATE TABLE keyed (name text, amount numeric(6, 2), day date, stamp timestamp, raw bytea,
                    count int NOT NULL, PRIMARY KEY (name, amount, day, stamp, raw));
CREATE TABLE signals (id varchar(64) PRIMARY KEY, type varchar(32), data varchar(2048));

CREATE PROCEDURE stream() LANGUAGE sql AS $$
  CALL fill(11);
  INSERT INTO extremes VALUES
    (1, 'NaN', 'infinity', '24:00:00', 'infinity', 'infinity', 'infinity'),
    (2, '-Infinity', '-infinity', NULL, '-infinity', '-infinity', '-infinity'),
    (3, 1e40, '0001-01-01', NULL, '0001-01-01', '9999-12-31 23:59:59.999', '0001-01-01+00');
  INSERT INTO toasted VALUES
    (1, 1, repeat('x', 3000), repeat('x', 3000)::bytea, to_jsonb(repeat('x', 3000)),
     repeat('x', 3000)::xml, hstore('k', repeat('x', 3000)), repeat('1', 6000)::numeric,
     array_fill(1, '{800}'), array_fill(1, '{400}'), ARRAY[repeat('x', 3000)],
     array_fill('00000000-0000-4000-8000-000000000001'::uuid, '{200}'),
     ARRAY[repeat('x', 3000)::bytea], ARRAY[to_jsonb(repeat('x', 3000))],
     array_fill('2026-02-28'::date, '{800}'), array_fill(1.5, '{400}'), array_fill(1.5, '{400}'),
     array_fill(true, '{3000}'));
  UPDATE toasted SET revision = 2;
  UPDATE toasted SET id = 2;
  INSERT INTO keyed VALUES (E'a"\\\n', 1.50, '2026-02-28', '2026-02-28 10:00:00.5', '\x00ff', 7);
  UPDATE keyed SET amount = 2;
  SELECT pg_logical_emit_message(true, 'note', '\x00fffe10'::bytea);
$$;

-- What the database holds, in the notation that docs/rows.md promises.
CREATE VIEW truth AS SELECT to_jsonb(wide) || jsonb_build_object(
    'object', object::bigint, 'fixed', fixed::text, 'whole', whole::text, 'loose', loose::text,
    'cost', cost::text, 'cash', cash::numeric::text, 'raw', encode(raw, 'base64'),
    'bit1', bit1 = B'1',
    'bits', encode(set_byte(set_byte('\x0000', 0, bits::int % 256), 1, bits::int / 256), 'base64'),
    'clockz', (clockz AT TIME ZONE 'UTC')::time || 'Z',
    'zoned', (to_jsonb(zoned AT TIME ZONE 'UTC') #>> '{}') || 'Z',
    'span', 'PT' || trim_scale(extract(epoch FROM span)) || 'S',
    'doc', doc::text, 'docb', docb::text, 'pairs', replace(pairs::json::text, ' ', ''),
    'spot', CASE WHEN spot IS NOT NULL THEN json_build_object('x', spot[0], 'y', spot[1]) END,
    'amounts', amounts::text[], 'moments', replace(to_json(moments)::text, '+00:00', 'Z')::json)
  FROM wide ORDER BY id;
