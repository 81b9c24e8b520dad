-- Describes objects by their catalog rows alone, as JSON for SchemaObject (schema_object.h). Nothing here runs a
-- user's code or depends on search_path being anything but pg_catalog.
--
-- Each section is one catalog's query over `i`, the wanted ids. A column's id is its table's << 16 plus its number.
-- Its result is {objects} in the first section, and has these columns:
--   id, kind, catalog, oid, sub-id, schema, name, owner, grants, the table it is part of, options,
--   clauses (pairs of what sets a property and what resets it), and further fields.

-- @all
select jsonb_strip_nulls(jsonb_build_object(
  'catalog', '{catalog}', 'id', d.id, 'kind', d.kind, 'name', d.name, 'schema_id', n.oid::int8, 'schema', n.nspname,
  'owner', pg_get_userbyid(coalesce(d.owner, t.relowner)),
  'table_id', t.oid::int8, 'table', t.relname, 'table_kind', t.relkind,
  'comment', (select description from pg_description where objoid = d.oid and classoid = d.catalog and objsubid = d.sub),
  'uses', case when d.kind in ('COLUMN', 'SEQUENCE', 'DOMAIN', 'VIEW', 'POLICY', 'RULE', 'TRIGGER') or d.catalog = 'pg_proc'::regclass then (
    select string_agg(refobjid || '.' || refobjsubid, ' ' order by refobjid, refobjsubid) from pg_depend
    where classid = case d.kind when 'COLUMN' then 'pg_attrdef'::regclass when 'VIEW' then 'pg_rewrite'::regclass else d.catalog end
      and objid = case d.kind when 'COLUMN' then (select oid from pg_attrdef where adrelid = d.oid and adnum = d.sub::int2)
        when 'VIEW' then (select oid from pg_rewrite where ev_class = d.oid and rulename = '_RETURN') else d.oid end) end,
  'grants', case when d.acl is not null then coalesce((
    select jsonb_agg(jsonb_build_object(
      'role', case when grantee <> 0 then pg_get_userbyid(grantee) end, 'privilege', privilege_type, 'grantable', is_grantable))
    from aclexplode(nullif(d.acl, '{}')) where grantee <> coalesce(d.owner, t.relowner)), '[]') end,
  'clauses', (
    select jsonb_agg(jsonb_build_object('set', "set", 'reset', "reset")) from (
      select d.clauses[k], d.clauses[k + 1] from generate_series(1, cardinality(d.clauses), 2) k
      union all
      select format('SET (%s = %L)', split_part(o, '=', 1), substr(o, strpos(o, '=') + 1)), format('RESET (%s)', split_part(o, '=', 1))
      from unnest(d.options) o where o not like 'pg\_attver=%') c ("set", "reset") where "set" is not null)) || details)
from unnest($1::int8[]) i
  cross join lateral ({objects} offset 0) d (id, kind, catalog, oid, sub, schema, name, owner, acl, relation, options, clauses, details)
  left join lateral (select * from pg_class where oid = d.relation offset 0) t on true
  left join lateral (select * from pg_namespace where oid = coalesce(d.schema, t.relnamespace) offset 0) n on true
where coalesce(n.nspname, '') !~ '^(pg_|information_schema$|cairn$)'
  and not exists (select from pg_depend where classid = d.catalog and objid = d.oid and deptype = 'e' offset 0)
  and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = t.oid and deptype = 'e' offset 0)

-- @pg_namespace
select i, 'SCHEMA', tableoid, oid, 0, oid, nspname, nspowner, coalesce(nspacl, '{}'), null::oid, null::text[], null::text[], '{}'::jsonb
from pg_namespace where oid = i::oid

-- @pg_extension
select i, 'EXTENSION', tableoid, oid, 0, null::oid, extname, extowner, null::aclitem[], null::oid, null::text[],
  array[format('UPDATE TO %L', extversion), 'version', case when extrelocatable then 'SET SCHEMA ' || extnamespace::regnamespace end, 'schema'],
  jsonb_build_object('definition', format('SCHEMA %s CASCADE', extnamespace::regnamespace))
from pg_extension where oid = i::oid

-- @pg_collation
select i, 'COLLATION', c.tableoid, oid, 0, collnamespace, collname, collowner, null::aclitem[], null::oid, null::text[], null::text[],
  jsonb_build_object('definition', format('(provider = %s, %s, deterministic = %s)',
    case collprovider when 'i' then 'icu' when 'b' then 'builtin' else 'libc' end,
    case when collprovider = 'c' then format('lc_collate = %L, lc_ctype = %L', collcollate, collctype)
      else format('locale = %L', coalesce(j ->> 'colllocale', j ->> 'colliculocale'))
        || coalesce(', rules = ' || quote_literal(j ->> 'collicurules'), '') end,
    collisdeterministic::text))
from pg_collation c, to_jsonb(c) j where oid = i::oid

-- @pg_type
select i, case typtype when 'd' then 'DOMAIN' else 'TYPE' end, y.tableoid, y.oid, 0, typnamespace, typname, typowner,
  coalesce(typacl, acldefault('T', typowner)), null::oid, null::text[],
  array['SET DEFAULT ' || pg_get_expr(typdefaultbin, 0), 'DROP DEFAULT', case when typnotnull then 'SET NOT NULL' end, 'DROP NOT NULL'],
  jsonb_build_object(
    'definition', case typtype
      when 'e' then 'AS ENUM ()'
      when 'c' then 'AS ()'
      when 'd' then 'AS ' || format_type(typbasetype, typtypmod) || coalesce(
        ' COLLATE ' || nullif(typcollation, (select typcollation from pg_type where oid = y.typbasetype))::regcollation, '')
      when 'r' then (
        select format('AS RANGE (%s)', concat_ws(', ', 'subtype = ' || format_type(rngsubtype, null),
          'multirange_type_name = ' || format_type(rngmultitypid, null),
          'collation = ' || nullif(rngcollation, 0)::regcollation, 'subtype_diff = ' || nullif(rngsubdiff::oid, 0)::regproc,
          (select format('subtype_opclass = %s.%I', opcnamespace::regnamespace, opcname) from pg_opclass where oid = rngsubopc and not opcdefault)))
        from pg_range where rngtypid = y.oid) end,
    'labels', (select jsonb_agg(jsonb_build_object('id', oid::int8, 'text', enumlabel) order by enumsortorder) from pg_enum where enumtypid = y.oid))
from pg_type y
where y.oid = i::oid and (typtype in ('e', 'd', 'r') or (select relkind from pg_class where oid = typrelid) = 'c')

-- @pg_proc
select i, case prokind when 'p' then 'PROCEDURE' when 'a' then 'AGGREGATE' else 'FUNCTION' end, p.tableoid, p.oid, 0, pronamespace, proname, proowner,
  coalesce(proacl, acldefault('f', proowner)), null::oid, null::text[], null::text[],
  jsonb_build_object(
    'arguments', format('(%s)', case when prokind = 'a' and pronargs = 0 then '*' else oidvectortypes(proargtypes) end),
    'definition', case when prokind <> 'a' then pg_get_functiondef(p.oid) else (
      select format('CREATE OR REPLACE AGGREGATE %s.%I(%s) (%s)', pronamespace::regnamespace, proname,
        coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'),
        concat_ws(', ', 'sfunc = ' || (select format('%s.%I', pronamespace::regnamespace, proname) from pg_proc where oid = aggtransfn),
          'stype = ' || format_type(aggtranstype, null), 'sspace = ' || nullif(aggtransspace, 0), 'initcond = ' || quote_literal(agginitval),
          (select string_agg(format('%s = %s.%I', what, pronamespace::regnamespace, proname), ', ') from pg_proc join (values
            ('finalfunc', aggfinalfn), ('combinefunc', aggcombinefn), ('serialfunc', aggserialfn), ('deserialfunc', aggdeserialfn),
            ('msfunc', aggmtransfn), ('minvfunc', aggminvtransfn), ('mfinalfunc', aggmfinalfn)) f (what, function) on oid = function),
          'mstype = ' || format_type(nullif(aggmtranstype, 0), null), 'minitcond = ' || quote_literal(aggminitval),
          case when aggfinalextra then 'finalfunc_extra' end, case when aggmfinalextra then 'mfinalfunc_extra' end,
          'finalfunc_modify = ' || case aggfinalmodify when 'r' then 'read_only' when 's' then 'shareable' else 'read_write' end,
          (select format('sortop = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) from pg_operator where oid = aggsortop),
          case when aggkind = 'h' then 'hypothetical' end,
          'parallel = ' || case proparallel when 's' then 'safe' when 'r' then 'restricted' else 'unsafe' end))
      from pg_aggregate where aggfnoid = p.oid) end)
from pg_proc p
where p.oid = i::oid and not exists (select from pg_depend where classid = p.tableoid and objid = p.oid and deptype = 'i')

-- @pg_operator
select i, 'OPERATOR', o.tableoid, o.oid, 0, oprnamespace, oprname, oprowner, null::aclitem[], null::oid, null::text[], null::text[],
  jsonb_build_object(
    'arguments', format('(%s, %s)', coalesce(format_type(nullif(oprleft, 0), null), 'NONE'), format_type(oprright, null)),
    'definition', format('(%s)', concat_ws(', ', 'leftarg = ' || format_type(nullif(oprleft, 0), null), 'rightarg = ' || format_type(oprright, null),
      (select string_agg(format('%s = %s.%I', what, pronamespace::regnamespace, proname), ', ') from pg_proc
       join (values ('function', oprcode), ('restrict', oprrest), ('join', oprjoin)) f (what, function) on oid = function),
      (select string_agg(format('%s = OPERATOR(%s.%s)', what, r.oprnamespace::regnamespace, r.oprname), ', ') from pg_operator r
       join (values ('commutator', o.oprcom), ('negator', o.oprnegate)) f (what, operator) on r.oid = operator),
      case when oprcanhash then 'hashes' end, case when oprcanmerge then 'merges' end)))
from pg_operator o where o.oid = i::oid and oprcode <> 0

-- @pg_opclass
select i, 'OPERATOR CLASS', c.tableoid, c.oid, 0, opcnamespace, opcname, opcowner, null::aclitem[], null::oid, null::text[], null::text[],
  jsonb_build_object(
    'arguments', format(' USING %I', amname),
    'definition', format('%s FOR TYPE %s USING %I AS %s', case when opcdefault then 'DEFAULT' end, format_type(opcintype, null), amname,
      concat_ws(', ',
        (select string_agg(format('OPERATOR %s %s', amopstrategy, amopopr::regoperator), ', ') from pg_amop
         where amopfamily = opcfamily and amoppurpose = 's'),
        (select string_agg(format('FUNCTION %s (%s, %s) %s', amprocnum, format_type(amproclefttype, null), format_type(amprocrighttype, null),
           amproc::regprocedure), ', ') from pg_amproc where amprocfamily = opcfamily),
        'STORAGE ' || format_type(coalesce(nullif(opckeytype, 0), opcintype), null))))
from pg_opclass c join pg_am a on a.oid = opcmethod where c.oid = i::oid

-- @pg_cast
select i, 'CAST', tableoid, oid, 0, null::oid, '', null::oid, null::aclitem[], null::oid, null::text[], null::text[],
  jsonb_build_object(
    'arguments', format('(%s AS %s)', format_type(castsource, null), format_type(casttarget, null)),
    'definition', case castmethod when 'f' then 'WITH FUNCTION ' || castfunc::regprocedure when 'i' then 'WITH INOUT' else 'WITHOUT FUNCTION' end
      || case castcontext when 'a' then ' AS ASSIGNMENT' when 'i' then ' AS IMPLICIT' else '' end)
from pg_cast c
where oid = i::oid and not exists (select from pg_depend where classid = c.tableoid and objid = c.oid and deptype = 'i')

-- @pg_default_acl
select i, 'DEFAULT PRIVILEGES', tableoid, oid, 0, nullif(defaclnamespace, 0),
  case defaclobjtype when 'r' then 'TABLES' when 'S' then 'SEQUENCES' when 'f' then 'FUNCTIONS' when 'T' then 'TYPES' when 'n' then 'SCHEMAS'
    else 'LARGE OBJECTS' end,
  defaclrole, defaclacl, null::oid, null::text[], null::text[], '{}'::jsonb
from pg_default_acl where oid = i::oid

-- @pg_class
select i, case relkind when 'v' then 'VIEW' when 'm' then 'MATERIALIZED VIEW' when 'S' then 'SEQUENCE' else 'TABLE' end,
  c.tableoid, c.oid, 0, relnamespace, relname, relowner, coalesce(relacl, '{}'), null::oid,
  case when relkind <> 'v' then reloptions || array(select 'toast.' || unnest(reloptions) from pg_class where oid = c.reltoastrelid) end,
  array[
    case when relpersistence = 'u' then 'SET UNLOGGED' end, 'SET LOGGED',
    case when relrowsecurity then 'ENABLE ROW LEVEL SECURITY' end, 'DISABLE ROW LEVEL SECURITY',
    case when relforcerowsecurity then 'FORCE ROW LEVEL SECURITY' end, 'NO FORCE ROW LEVEL SECURITY',
    'OF ' || format_type(nullif(reloftype, 0), null), 'NOT OF',
    (select 'OWNED BY ' || (pg_identify_object(refclassid, refobjid, refobjsubid)).identity from pg_depend
     where relkind = 'S' and classid = c.tableoid and objid = c.oid and refclassid = classid and deptype = 'a'), 'OWNED BY NONE'],
  jsonb_build_object(
    'definition', case
      when relkind in ('v', 'm') then concat(case when relkind = 'v' then (
        select format('WITH (%s) ', string_agg(format('%s = %L', option_name, option_value), ', ')) from pg_options_to_table(reloptions)
        having count(*) > 0) end, 'AS ', rtrim(pg_get_viewdef(c.oid), ';'))
      when relkind = 'S' then (
        select format('AS %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %s', format_type(seqtypid, null), seqincrement,
          seqmin, seqmax, seqstart, seqcache, case when seqcycle then 'CYCLE' else 'NO CYCLE' end) from pg_sequence where seqrelid = c.oid)
      when relkind = 'p' then 'PARTITION BY ' || pg_get_partkeydef(c.oid) end,
    'unlogged', relpersistence = 'u', 'populated', relispopulated, 'bound', pg_get_expr(relpartbound, c.oid),
    'type', format_type(nullif(reloftype, 0), null),
    'parents', (select jsonb_agg(inhparent::int8 order by inhseqno) from pg_inherits where inhrelid = c.oid and not inhdetachpending),
    'user_id', (select refobjid::int8 from pg_depend where relkind = 'S' and classid = c.tableoid and objid = c.oid and refclassid = classid),
    'derived', relkind = 'S' and exists (select from pg_depend where classid = c.tableoid and objid = c.oid and deptype = 'i'))
from pg_class c where c.oid = i::oid and relkind in ('r', 'p', 'v', 'm', 'S')

-- @pg_attribute
select i, 'COLUMN', 'pg_class'::regclass::oid, attrelid, attnum::int, null::oid, attname, null::oid, coalesce(attacl, '{}'), attrelid, attoptions,
  array[
    case when attgenerated = '' then 'SET DEFAULT ' || expression end, 'DROP DEFAULT',
    'SET STATISTICS ' || nullif(attstattarget, -1), 'SET STATISTICS -1',
    case when attstorage <> typstorage then 'SET STORAGE ' || storages[strpos('pemx', attstorage::text)] end,
    'SET STORAGE ' || storages[strpos('pemx', typstorage::text)],
    'SET COMPRESSION ' || case attcompression when 'p' then 'pglz' when 'l' then 'lz4' end, 'SET COMPRESSION DEFAULT'],
  jsonb_build_object(
    'type', format_type(atttypid, atttypmod), 'type_id', atttypid::int8,
    'collation', nullif(attcollation, typcollation)::regcollation::text,
    'base', jsonb_build_object('schema', base_schema, 'name', base_name, 'modifier', base_modifier, 'is_enum', base_is_enum),
    'derived', attinhcount > 0 or reloftype <> 0 or relkind in ('v', 'm'), 'local', attislocal, 'not_null', attnotnull,
    'definition', case when attgenerated <> '' then expression end, 'is_virtual', attgenerated = 'v',
    'identity', case attidentity when 'a' then 'ALWAYS' when 'd' then 'BY DEFAULT' end,
    'sequence', (select objid::regclass::text from pg_depend where attidentity <> '' and refclassid = 'pg_class'::regclass
                 and refobjid = attrelid and refobjsubid = attnum and classid = refclassid and deptype = 'i'),
    'initial', case when atthasmissing then array_to_string(attmissingval, '') end)
from pg_attribute a join pg_class c on c.oid = attrelid join pg_type y on y.oid = atttypid, {base_type},
  lateral (select array['PLAIN', 'EXTERNAL', 'MAIN', 'EXTENDED'],
             (select pg_get_expr(adbin, adrelid) from pg_attrdef where adrelid = attrelid and adnum = attnum) offset 0) e (storages, expression)
where attrelid = (i >> 16)::oid and attnum = (i & 65535)::int2 and not attisdropped and relkind in ('r', 'p', 'v', 'm', 'c')

-- @pg_constraint
select i, 'CONSTRAINT', k.tableoid, k.oid, 0, connamespace, conname, y.typowner, null::aclitem[], nullif(conrelid, 0), null::text[],
  array[
    case when convalidated and contype in ('c', 'f') then 'VALIDATE CONSTRAINT ' || quote_ident(conname) end, 'valid',
    case when contype = 'f' and condeferrable then format('ALTER CONSTRAINT %I DEFERRABLE INITIALLY %s', conname,
      case when condeferred then 'DEFERRED' else 'IMMEDIATE' end) end, format('ALTER CONSTRAINT %I NOT DEFERRABLE', conname)],
  jsonb_build_object(
    'definition', pg_get_constraintdef(k.oid), 'type', contype, 'valid', convalidated and indisvalid is not false, 'clustered', indisclustered,
    'derived', conparentid <> 0 or not conislocal, 'local', conislocal,
    'columns', case when contype in ('p', 'n') then conkey end,
    'index_id', case when contype in ('p', 'u', 'x') then conindid::int8 end, 'user_id', nullif(confrelid, 0)::int8,
    'attached_to', (select inhparent::regclass::text from pg_inherits where inhrelid = conindid and contype in ('p', 'u', 'x')))
  || case when contypid = 0 then '{}' else jsonb_build_object('table_id', contypid::int8, 'table', typname, 'table_kind', 'd') end
from pg_constraint k left join pg_type y on y.oid = contypid left join pg_index on indexrelid = conindid and contype in ('p', 'u', 'x')
where k.oid = i::oid and contype <> 't' and not (contype = 'f' and conparentid <> 0) and not (contype = 'n' and contypid <> 0)
  and not exists (select from pg_depend where classid = 'pg_type'::regclass and objid = contypid and deptype = 'e')

-- @pg_index
select i, 'INDEX', c.tableoid, c.oid, 0, relnamespace, relname, null::oid, null::aclitem[], indrelid, reloptions, null::text[],
  jsonb_build_object(
    'definition', substr(made, strpos(made, format('%s USING ', indrelid::regclass)) + length(indrelid::regclass::text) + 1),
    'unique', indisunique, 'valid', indisvalid, 'clustered', indisclustered, 'derived', relispartition,
    'attached_to', (select inhparent::regclass::text from pg_inherits where inhrelid = c.oid),
    'siblings', (select jsonb_agg(indexrelid::int8) from pg_index s where s.indrelid = x.indrelid))
from pg_index x join pg_class c on c.oid = indexrelid, pg_get_indexdef(indexrelid) made
where indexrelid = i::oid and (indisvalid or relkind = 'I')
  and not exists (select from pg_depend where classid = c.tableoid and objid = c.oid and refclassid = 'pg_constraint'::regclass and deptype = 'i')

-- @pg_statistic_ext
select i, 'STATISTICS', tableoid, oid, 0, stxnamespace, stxname, stxowner, null::aclitem[], null::oid, null::text[],
  array['SET STATISTICS ' || nullif(stxstattarget, -1), 'SET STATISTICS -1'],
  jsonb_build_object('definition', pg_get_statisticsobjdef(oid), 'user_id', stxrelid::int8)
from pg_statistic_ext where oid = i::oid

-- @pg_trigger
select i, 'TRIGGER', tableoid, oid, 0, null::oid, tgname, null::oid, null::aclitem[], tgrelid, null::text[],
  array[case when tgenabled = 'D' or tgenabled = 'R' then 'DISABLE TRIGGER ' || quote_ident(tgname) end, 'ENABLE TRIGGER ' || quote_ident(tgname)],
  jsonb_build_object('definition', pg_get_triggerdef(oid), 'derived', tgparentid <> 0, 'fires_in_replica', tgenabled in ('A', 'R'))
from pg_trigger where oid = i::oid and not tgisinternal

-- @pg_rewrite
select i, 'RULE', tableoid, oid, 0, null::oid, rulename, null::oid, null::aclitem[], ev_class, null::text[],
  array[case when ev_enabled = 'D' or ev_enabled = 'R' then 'DISABLE RULE ' || quote_ident(rulename) end, 'ENABLE RULE ' || quote_ident(rulename)],
  jsonb_build_object('definition', rtrim(pg_get_ruledef(oid), ';'), 'fires_in_replica', ev_enabled in ('A', 'R'))
from pg_rewrite where oid = i::oid and ev_type <> '1'

-- @pg_policy
select i, 'POLICY', tableoid, oid, 0, null::oid, polname, null::oid, null::aclitem[], polrelid, null::text[], null::text[],
  jsonb_build_object(
    'definition', concat(
      format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', polname, polrelid::regclass,
        case when polpermissive then 'PERMISSIVE' else 'RESTRICTIVE' end,
        case polcmd when 'r' then 'SELECT' when 'a' then 'INSERT' when 'w' then 'UPDATE' when 'd' then 'DELETE' else 'ALL' end,
        (select string_agg(case r when 0 then 'PUBLIC' else r::regrole::text end, ', ') from unnest(polroles) r)),
      ' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'),
    'roles', (select jsonb_agg(pg_get_userbyid(r)) from unnest(polroles) r where r <> 0))
from pg_policy where oid = i::oid
