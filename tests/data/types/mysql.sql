-- Run by ./record. `stream` is called once the snapshots are over.
CREATE TABLE wide (
  id int PRIMARY KEY, flag boolean, tiny tinyint, tinyu tinyint unsigned, small smallint,
  medium mediumint unsigned, plain int unsigned, big bigint, bigu bigint unsigned, single float,
  twice double, `fixed` decimal(65, 30), whole decimal(20, 0), padded char(4), words text,
  latin varchar(8) CHARACTER SET latin1, raw varbinary(8), filled binary(4), lump blob,
  bit1 bit(1), bits bit(12), day date, clock time(6), clock0 time, stamp datetime(6),
  stamp3 datetime(3), stamp0 datetime, zoned timestamp(6) NULL, annum year, doc json,
  feeling enum('sad', 'glad'), tags set('a', 'b', 'c'), spot point, shape geometry);

DELIMITER //
CREATE PROCEDURE fill(first int) BEGIN
  INSERT INTO wide VALUES
    (first, true, 127, 255, 32767, 16777215, 4294967295, 9223372036854775807, 9223372036854775807,
     1.5, 0.1, 12345678901234567890123456789012345.123456789012345678901234567890,
     18446744073709551616, 'ab', 'é "q" \\ \n\t 😀', 'é', x'00fffe10', x'01020304', x'fbff', b'1',
     b'101000000011', '2026-02-28', '23:59:59.000001', '01:02:03', '2026-02-28 23:59:59.999999',
     '2026-02-28 10:00:00.123', '9999-12-31 23:59:59', '2026-02-28 21:59:59.5', 2026, '[1]', 'glad',
     'a,c', point(1.5, -2), ST_GeomFromText('LINESTRING(0 0, 1 1)'));
  INSERT INTO wide (id, flag, tiny, small, big, twice, `fixed`, whole, words, raw, day, clock, stamp,
                    stamp3, tags) VALUES
    (first + 1, false, -128, -32768, -9223372036854775808, -1e300, -1e-30, 1234, '', '',
     '1969-12-31', '00:00:00', '1969-12-31 23:59:59.000001', '1899-12-31 23:59:59.123', '');
  INSERT INTO wide (id) VALUES (first + 2);
END//

CREATE PROCEDURE stream() BEGIN
  CALL fill(11);
  INSERT INTO keyed VALUES ('a"\\\n', 1.50, '2026-02-28', '2026-02-28 10:00:00.5', x'00ff', 7);
  UPDATE keyed SET amount = 2;
  TRUNCATE keyed;
END//
DELIMITER ;

-- Values that not every mode can carry.
CREATE TABLE extremes (id int PRIMARY KEY, bigu bigint unsigned, clock time(6));
CREATE TABLE keyed (name varchar(8), amount decimal(6, 2), day date, stamp datetime(6),
                    raw varbinary(8), count int NOT NULL,
                    PRIMARY KEY (name, amount, day, stamp, raw));
INSERT INTO extremes VALUES (1, 18446744073709551615, '838:59:59'), (2, 0, '-12:34:56.5');
CALL fill(1);

-- What the database holds, in the notation that docs/rows.md promises.
CREATE FUNCTION iso(value text) RETURNS text DETERMINISTIC
  RETURN regexp_replace(replace(value, ' ', 'T'), '\\.0+$|(?<=\\.[0-9]{0,5}[1-9])0+$', '');
CREATE VIEW truth AS SELECT json_object(
    'id', id, 'flag', flag, 'tiny', tiny, 'tinyu', tinyu, 'small', small, 'medium', medium,
    'plain', plain, 'big', big, 'bigu', bigu, 'single', single, 'twice', twice,
    'fixed', cast(`fixed` AS char), 'whole', cast(whole AS char), 'padded', padded, 'words', words,
    'latin', latin, 'raw', to_base64(raw), 'filled', to_base64(filled), 'lump', to_base64(lump),
    'bit1', bit1 = 1, 'bits', to_base64(reverse(cast(bits AS binary))), 'day', day,
    'clock', iso(clock), 'clock0', iso(clock0), 'stamp', iso(stamp), 'stamp3', iso(stamp3),
    'stamp0', iso(stamp0), 'zoned', concat(iso(zoned), 'Z'), 'annum', annum + 0,
    'doc', cast(doc AS char), 'feeling', feeling, 'tags', tags,
    'spot', if(spot IS NULL, NULL, json_object('x', st_x(spot), 'y', st_y(spot))),
    'shape', if(shape IS NULL, NULL, json_object('wkb', to_base64(st_asbinary(shape)))))
  FROM wide ORDER BY id;
