-- Event triggers that put each schema change into the log, among the rows, by writing it to a published table.
--
-- They describe only catalog rows that the transaction has written itself. Nobody else can change those before it
-- commits, and it sees them at any isolation level, so no description is ever older than one that precedes it.
-- Whatever goes wrong here is recorded, and never reaches the application.

-- Only the log matters: a row is deleted as soon as it is written. Row security keeps out pg_write_all_data.
create table cairn.ddl_log (id uuid default gen_random_uuid() primary key, kind text, body text);
alter table cairn.ddl_log alter body set storage external, enable row level security;

-- When the last command ran. Nothing here calls nextval, which would change the application's lastval.
create sequence cairn.ddl_stamp;

-- The publications that new tables join, with patterns for LIKE, each a schema's followed by a table's.
create table cairn.ddl_capture (
  publication name primary key, format_version int not null default 1, included text[] not null, excluded text[] not null,
  whole_rows text[] not null default '{}');  -- those whose mapping needs them logged
alter table cairn.ddl_capture enable row level security;

-- Returns an id at least as new as any that this transaction has used.
create function cairn.ddl_record(what text, content text) returns xid language plpgsql as $$
declare
  place tid;
  newest xid;
begin
  perform setval('cairn.ddl_stamp', (extract(epoch from clock_timestamp()) * 1e6)::int8) where what = '' or what = 'command';
  begin
    insert into cairn.ddl_log (kind, body) values (what, content) returning ctid, xmin into place, newest;
    delete from cairn.ddl_log where ctid = place;
  exception when sqlstate 'CN000' then  -- the block's purpose is its own transaction id
  end;
  return newest;
end $$;

-- A row that can be seen although its transaction has not committed is our own.
create function cairn.ddl_is_own(written xid, newest xid) returns bool language sql as $$
  select case when age(written) between age(newest) and age(pg_current_xact_id()::xid)
    then pg_xact_status((pg_current_xact_id()::text::int8 + age(pg_current_xact_id()::xid) - age(written))::text::xid8) = 'in progress'
    else false end $$;

create function cairn.ddl_describe(wanted text, int8[]) returns setof jsonb language plpgsql as $describe$
#variable_conflict use_column
begin
  case wanted {describe} end case;
end $describe$;

-- One trigger leaves tables for the next in a setting.
create function cairn.ddl_take(setting text) returns oid[] language plpgsql as $$
declare
  noted text := coalesce(current_setting(setting, true), '');
begin
  perform set_config(setting, '', true);
  return array(select t::oid from string_to_table(noted, ' ') t where t ~ '^\d{1,9}$|^[1-3]\d{9}$|^4[01]\d{8}$|^42[0-8]\d{7}$');
end $$;

create function cairn.ddl_note(setting text, relation oid) returns text language sql as $$
  select set_config(setting, concat(current_setting(setting, true), ' ', relation), true) $$;

-- Whether the command may hold these words. Inside an SQL function its text cannot be seen.
create function cairn.ddl_may_say(words text, if_unseen bool default true) returns bool language plpgsql as $$
declare
  context text;
begin
  get diagnostics context = pg_context;
  return concat(current_query(), context) ~* words or if_unseen and context ~ 'SQL function "';
end $$;

create function cairn.ddl_matches(patterns text[], relation oid) returns bool language plpgsql as $$
begin
  return exists (
    select from pg_class c join pg_namespace n on n.oid = relnamespace, generate_series(1, cardinality(patterns), 2) k
    where c.oid = any (array(select relid::oid from pg_partition_ancestors(relation)) || relation)
      and nspname like patterns[k] and relname like patterns[k + 1]);
end $$;

-- Adding a table locks a publication until the commit, so transactions that do it at once each take another annex.
create function cairn.ddl_free_publication(flow name) returns name language plpgsql as $$
begin
  for annex in 1..{annexes} loop
    if pg_try_advisory_xact_lock(hashtext(flow), annex) then return flow || '+' || annex; end if;
  end loop;
  return flow;
end $$;

create function cairn.ddl_flows_of(relation oid) returns table (flow name, holder name) language plpgsql as $$
begin
  return query select publication, pubname from pg_publication_rel join pg_publication p on p.oid = prpubid
    join cairn.ddl_capture on publication = split_part(pubname, '+', 1) where prrelid = relation;
end $$;

-- Publishes tables that belong in a flow, and gives every published one an identity, without which the application's
-- UPDATE and DELETE would fail. Returns those whose rows are to be copied, as it has just published them.
create function cairn.ddl_publish(relations oid[], has_lock bool) returns oid[] language plpgsql as $$
declare
  t record;
  flow name;
  whole bool;
  joined oid[] := '{}';
begin
  for t in
    select c.oid, c.oid::regclass as name, relreplident,
      array(select f.flow from cairn.ddl_flows_of(c.oid) f) as flows,
      exists (select from pg_attribute where attrelid = c.oid and attgenerated = 'v' and not attisdropped) as has_virtual,
      x.*
    from pg_class c, lateral (
      select bool_or(indisprimary) as has_key, bool_or(indisreplident) as has_index, min(indexrelid) as candidate
      from pg_index where indrelid = c.oid and indisunique and indimmediate and indisvalid and indpred is null and indexprs is null
        and not exists (select from pg_attribute where attrelid = c.oid and attnum = any (indkey[0:indnkeyatts - 1])
                        and (not attnotnull or attgenerated <> '' and current_setting('server_version_num')::int < 180000))) x
    where c.oid = any (relations) and relkind = 'r' and relpersistence = 'p'
      and relnamespace::regnamespace::text !~ '^(pg_|information_schema$|cairn$)'
  loop
    for flow in
      select publication from cairn.ddl_capture where publication <> all (t.flows)
        and cairn.ddl_matches(included, t.oid) and not cairn.ddl_matches(excluded, t.oid)
        and exists (select from pg_publication where pubname = publication)
    loop
      execute format('alter publication %I add table only %s', cairn.ddl_free_publication(flow), t.name);
      t.flows := t.flows || flow;
      joined := joined || t.oid;
    end loop;
    continue when t.flows = '{}';
    whole := not t.has_virtual and exists (
      select from cairn.ddl_capture where publication = any (t.flows) and cairn.ddl_matches(whole_rows, t.oid));
    if t.relreplident = 'd' and t.has_key or t.relreplident = 'i' and t.has_index then
      continue when not whole or t.oid <> all (joined) and not (has_lock and cairn.ddl_may_say('attach\s+partition|rename\s+to', false));
      -- Its rows have not been through the filter that it comes under.
      joined := joined || t.oid;
    elsif t.relreplident = 'f' and not t.has_virtual then
      -- A key that has come since makes the whole old row needless, unless a mapping may want it.
      continue when not has_lock or t.has_key is not true
        or exists (select from cairn.ddl_capture where publication = any (t.flows) and whole_rows <> '{}');
      delete from cairn.trandata where relation = t.oid and not requested and original_identity = 'd';
      if found then execute format('alter table only %s replica identity default', t.name); end if;
      continue;
    elsif t.has_virtual and t.candidate is null then
      for flow in select holder from cairn.ddl_flows_of(t.oid) loop
        execute format('alter publication %I drop table only %s', flow, t.name);
      end loop;
      joined := array_remove(joined, t.oid);
      continue;
    end if;
    insert into cairn.trandata (relation, requested, original_identity, original_index)
    select t.oid, false, t.relreplident, '' where not exists (select from cairn.trandata where relation = t.oid);
    execute format('alter table only %s replica identity %s', t.name, case
      when t.has_key and not whole then 'default' when not t.has_virtual then 'full'
      else 'using index ' || (select quote_ident(relname) from pg_class where oid = t.candidate) end);
  end loop;
  return joined;
end $$;

-- The log does not carry rows that a command writes wholesale. The command's lock keeps others out meanwhile.
create function cairn.ddl_copy(relation oid) returns void language plpgsql as $$
declare
  blocks int8 := pg_relation_size(relation) / current_setting('block_size')::int;
  step int8 := greatest(1, (1 << 20) * blocks / greatest(1, pg_table_size(relation)));
  first int8 := 0;
  chunk text;
begin
  while first < blocks loop
    execute format($q$select string_agg(textin(record_out(t.*)), '') from only %s t where t.ctid >= '(%s,0)' and t.ctid < '(%s,0)'$q$,
      relation::regclass, first, first + step) into chunk;
    if chunk is not null then perform cairn.ddl_record('rows ' || relation, chunk); end if;
    first := first + step;
  end loop;
end $$;

-- A table cannot be made unlogged while it is published, and this early only the command's text tells which is meant.
create function cairn.ddl_before() returns event_trigger language plpgsql security definer {settings} as $$
declare
  t record;
begin
  if not cairn.ddl_may_say('set\s+unlogged', false) or cairn.ddl_is_nested() then return; end if;
  for t in
    select pubname, c.oid, c.oid::regclass as name
    from cairn.ddl_capture join pg_publication p on split_part(pubname, '+', 1) = publication join pg_publication_rel on prpubid = p.oid
      join pg_class c on c.oid = prrelid
    where case when pg_has_role(session_user, relowner, 'member') and relnamespace <> 'cairn'::regnamespace
      and cairn.ddl_may_say('[\s."]' || regexp_replace(relname, '\W', '.+', 'g') || '"?[\s*][^;]*set\s+unlogged', false)
      then cairn.ddl_matches(included, c.oid) and not cairn.ddl_matches(excluded, c.oid) end
  loop
    execute format('alter publication %I drop table only %s', t.pubname, t.name);
    perform cairn.ddl_note('cairn.withdrawn', t.oid);
  end loop;
exception when others then
  return;
end $$;

create function cairn.ddl_rewrite() returns event_trigger language plpgsql security definer {settings} as $$
declare
  relation oid := pg_event_trigger_table_rewrite_oid();
begin
  -- A plain cast to a number gives the same on the target, which spares the commonest large rewrite its copy.
  if pg_event_trigger_table_rewrite_reason() = 4 and not cairn.ddl_may_say('\m(using|add|set)\M') and not exists (
    select from pg_attribute where attrelid = relation and attnum > 0 and age(xmin) <= (select age(pg_current_xact_id()::xid)) and not attisdropped
      and atttypid not in ('int2'::regtype, 'int4'::regtype, 'int8'::regtype, 'numeric'::regtype))
  then
    return;
  end if;
  perform cairn.ddl_note('cairn.rewritten', relation);
end $$;

create function cairn.ddl_drop() returns event_trigger language plpgsql security definer {settings} as $$
declare
  dropped jsonb;
begin
  select jsonb_agg(jsonb_build_object(
      'catalog', case when objsubid <> 0 then 'pg_attribute' when object_type = 'index' then 'pg_index' else classid::regclass::text end,
      'id', case when objsubid <> 0 then objid::int8 << 16 | objsubid else objid::int8 end,
      'type', object_type, 'identity', object_identity, 'names', address_names, 'direct', original or normal,
      'table_id', coalesce(relation::int8, 0)) order by ordinality desc),
    max(case when relation is not null then cairn.ddl_note('cairn.affected', relation) end)
  into dropped
  from pg_event_trigger_dropped_objects() with ordinality, lateral (
    select case when object_type in ('table column', 'table constraint', 'default value') then (
      select c.oid from pg_class c where relname = address_names[2] and relnamespace = (select oid from pg_namespace where nspname = address_names[1])) end) r (relation)
  where not is_temporary and coalesce(schema_name, '') !~ '^(pg_toast|cairn$)' and object_type not like 'publication%';
  if dropped is null then return; end if;
  perform cairn.ddl_record('command', jsonb_build_object('tag', tg_tag, 'dropped', dropped)::text);
  -- A dropped index no longer tells whose identity it was.
  if dropped @> '[{"type": "index", "direct": true}]' then
    perform cairn.ddl_note('cairn.affected', c.oid) from pg_class c
    where relreplident = 'i' and not exists (select from pg_index where indrelid = c.oid and indisreplident);
  end if;
exception when others then
  perform cairn.ddl_record('command', jsonb_build_object('tag', tg_tag, 'problem', sqlerrm,
    'copied', array(select objid::int8 from pg_event_trigger_dropped_objects() where objsubid <> 0))::text);
end $$;

-- The objects that a command may have changed, with the transaction that last wrote each of their catalog rows.
create function cairn.ddl_relation_rows(relations oid[]) returns table (catalog text, id int8, written xid, whole oid)
language plpgsql as $$
begin
  return query
  select 'pg_class', oid::int8, xmin, oid from pg_class where oid = any (relations) and relkind in ('r', 'p', 'v', 'm', 'S')
  union all select 'pg_attribute', attrelid::int8 << 16 | attnum, xmin, attrelid from pg_attribute where attrelid = any (relations) and attnum > 0
  union all select 'pg_attribute', adrelid::int8 << 16 | adnum, xmin, adrelid from pg_attrdef where adrelid = any (relations)
  union all select 'pg_constraint', oid::int8, xmin, conrelid from pg_constraint where conrelid = any (relations)
  union all select 'pg_index', indexrelid::int8, unnest(array[x.xmin, (select xmin from pg_class where oid = indexrelid)]), indrelid
    from pg_index x where indrelid = any (relations)
  union all select 'pg_statistic_ext', oid::int8, xmin, stxrelid from pg_statistic_ext where stxrelid = any (relations)
  union all select 'pg_trigger', oid::int8, xmin, tgrelid from pg_trigger where tgrelid = any (relations) and not tgisinternal
  union all select 'pg_rewrite', oid::int8, xmin, ev_class from pg_rewrite where ev_class = any (relations) and ev_type <> '1'
  union all select 'pg_policy', oid::int8, xmin, polrelid from pg_policy where polrelid = any (relations)
  union all select case when classid = 'pg_class'::regclass then 'pg_class' else 'pg_constraint' end, objid::int8,
      case when classid = 'pg_class'::regclass then (select xmin from pg_class where oid = objid and relkind = 'S') else xmin end,
      case when classid = 'pg_class'::regclass then refobjid end
    from pg_depend where refclassid = 'pg_class'::regclass and refobjid = any (relations) and refobjsubid > 0
      and (classid = 'pg_constraint'::regclass and deptype = 'n' or classid = 'pg_class'::regclass and deptype in ('a', 'i'));
end $$;

create function cairn.ddl_after() returns event_trigger language plpgsql security definer {settings} as $$
declare
  command record;
  relations oid[];
  withdrawn oid[];
  copied oid[];
  joined oid[];
  catalogs text[] := '{}';
  ids int8[] := '{}';
  uncarried text[] := '{}';
  newest xid;
  relation oid;
  catalog text;
  objects jsonb := '[]';
begin
  -- The commands that this function runs itself change nothing that is described.
  if tg_tag like '% PUBLICATION' and tg_tag <> 'CREATE PUBLICATION' or cairn.ddl_is_nested() then return; end if;
  relations := cairn.ddl_take('cairn.affected');
  withdrawn := cairn.ddl_take('cairn.withdrawn');
  copied := cairn.ddl_take('cairn.rewritten');
  for command in
    select classid, objid, objsubid, command_tag, object_type, object_identity from pg_event_trigger_ddl_commands()
    where not in_extension and coalesce(schema_name, '') !~ '^(pg_|cairn$)' and concat(object_type, ' ', object_identity) !~ '^publication "?cairn_| on pg_temp'
  loop
    catalog := case when command.objsubid <> 0 then 'pg_attribute' when command.object_type = 'index' then 'pg_index'
      else command.classid::regclass::text end;
    if command.classid is null then
      catalogs := catalogs || ('grant ' || command.object_type);
      ids := ids || 0::int8;
      continue;
    elsif catalog <> all ({catalogs}) or command.object_type like 'foreign table%'
      or catalog = 'pg_type' and (select typtype in ('b', 'p') from pg_type where oid = command.objid) then
      uncarried := uncarried || concat(command.object_type, ' ', command.object_identity);
      continue;
    elsif command.object_type = 'composite type' and catalog = 'pg_class' then
      relations := relations || array(select oid from pg_class where reloftype = (select reltype from pg_class where oid = command.objid));
    end if;
    catalogs := catalogs || catalog;
    ids := ids || case when command.objsubid <> 0 then command.objid::int8 << 16 | command.objsubid else command.objid::int8 end;
    if catalog = 'pg_type' then
      for relation in select oid from pg_constraint where contypid = command.objid loop
        catalogs := catalogs || 'pg_constraint'::text;
        ids := ids || relation::int8;
      end loop;
    end if;
    relations := relations || case catalog
      when 'pg_class' then command.objid when 'pg_attribute' then command.objid
      else cairn.ddl_table_of(catalog, command.objid) end;
    if tg_tag like 'ALTER%' and cairn.ddl_may_say('\mrename\M|\mset\s+schema\M', false) then
      select catalogs || coalesce(array_agg(u.catalog), '{}'), ids || coalesce(array_agg(u.id), '{}') into catalogs, ids
      from cairn.ddl_users(command.classid, command.objid) u;
    end if;
    if command.command_tag in ('CREATE TABLE AS', 'SELECT INTO') then copied := copied || command.objid; end if;
  end loop;
  if tg_tag <> 'DROP OWNED' and catalogs = '{}' and relations = '{}' and uncarried = '{}' and withdrawn = '{}' then return; end if;

  begin
    if tg_tag = 'ALTER TABLE' and cairn.ddl_may_say('\mdetach\M') then
      -- The partition is nobody's child any more, but still locked.
      for relation in select l.relation from pg_locks l where pid = pg_backend_pid() and locktype = 'relation' and mode = 'AccessExclusiveLock' loop
        relations := relations || relation;
      end loop;
    end if;
    newest := cairn.ddl_record('', null);
    if tg_tag in ('GRANT', 'REVOKE', 'ALTER DEFAULT PRIVILEGES', 'DROP OWNED', 'CREATE SCHEMA') then
      for command in select * from cairn.ddl_granted(newest) loop
        catalogs := catalogs || command.catalog;
        ids := ids || command.id;
      end loop;
    end if;
    with recursive family (oid) as (
      select r from unnest(relations || withdrawn) r where r is not null
      union select inhrelid from family, lateral (select inhrelid from pg_inherits where inhparent = family.oid offset 0) children)
    select coalesce(array_agg(oid), '{}') into relations from family;

    joined := array(select unnest(cairn.ddl_publish(relations, tg_tag in ('ALTER TABLE', 'CREATE TABLE'))) except select unnest(withdrawn));
    copied := array(
      select c.oid from pg_class c where c.oid = any (copied || joined) and c.oid = any (relations) and relkind = 'r' and 
        (relpersistence = 'u' or exists (select from cairn.ddl_flows_of(c.oid))));
    for command in
      select found.catalog, array_agg(distinct found.id) as ids from (
        select * from unnest(catalogs, ids) u (catalog, id) where u.id <> 0
        union all select r.catalog, r.id from cairn.ddl_relation_rows(relations) r
        where r.whole = any (joined) or cairn.ddl_is_own(r.written, newest)) found
      group by 1
    loop
      objects := objects || coalesce((select jsonb_agg(
        -- GRANT takes no lock, so another transaction's may commit first.
        case when command.catalog = 'pg_class' and (o ->> 'id')::oid <> all (joined) and not cairn.ddl_is_own(
          (select xmin from pg_class where oid = (o ->> 'id')::oid), newest) then o - 'grants' else o end)
        from cairn.ddl_describe(command.catalog, command.ids) o), '[]');
    end loop;
    if objects = '[]' and uncarried = '{}' and copied = '{}' then return; end if;
    perform cairn.ddl_record('command', jsonb_build_object(
      'tag', tg_tag, 'objects', objects, 'copied', copied::int8[], 'uncarried', uncarried,
      'by_superuser', (select rolsuper from pg_roles where rolname = coalesce(nullif(current_setting('role'), 'none'), session_user)),
      'computes', copied <> '{}' and cairn.ddl_may_say('\musing\M|\mexpression\M'),
      'concurrently', tg_tag in ('CREATE INDEX', 'REFRESH MATERIALIZED VIEW') and current_query() ~* '\mconcurrently\M')::text);
    for relation in select oid from pg_class where oid = any (copied) and relpersistence = 'p' loop
      if current_setting('transaction_isolation') <> 'read committed' and not cairn.ddl_is_own(
        (select xmin from pg_attribute where attrelid = relation and attnum = -1), newest) and relation = any (joined)
        and not exists (select from pg_class where oid = relation and relfilenode <> oid and tg_tag = 'ALTER TABLE' and cairn.ddl_may_say('set\s+logged'))
      then
        perform cairn.ddl_record('command', jsonb_build_object('tag', tg_tag, 'copied', array[relation::int8],
          'problem', 'it joined the flow in a transaction whose snapshot may lack some of its rows')::text);
      else
        perform cairn.ddl_copy(relation);
      end if;
    end loop;
  exception when others then
    perform cairn.ddl_record('command', jsonb_build_object('tag', tg_tag, 'copied', relations::int8[], 'problem', sqlerrm)::text);
  end;
end $$;

-- Whether Cairn itself is setting a replica identity.
create function cairn.ddl_is_nested() returns bool language plpgsql as $$
declare
  context text;
begin
  get diagnostics context = pg_context;
  return context ~ '\nPL/pgSQL function cairn\.ddl_publish\('
    or current_setting('cairn.own', true) = 'on' and pg_has_role(session_user, current_user, 'member');
end $$;

create function cairn.ddl_table_of(catalog text, part oid) returns oid language plpgsql as $$
begin
  case catalog
    when 'pg_index' then return (select indrelid from pg_index where indexrelid = part);
    when 'pg_constraint' then return (select nullif(conrelid, 0) from pg_constraint where oid = part);
    when 'pg_trigger' then return (select tgrelid from pg_trigger where oid = part);
    when 'pg_type' then return (select nullif(typrelid, 0) from pg_type where oid = part);
    else return null;
  end case;
end $$;

-- Those whose definitions spell an object's name, or that of one of its columns.
create function cairn.ddl_users(used_catalog oid, used oid) returns table (catalog text, id int8) language plpgsql as $$
begin
  return query
  with recursive family (oid) as (
    select used union select inhrelid from family, lateral (select inhrelid from pg_inherits where inhparent = family.oid offset 0) children)
  select case when view is not null then 'pg_class' when classid = 'pg_class'::regclass then 'pg_index' else classid::regclass::text end,
    coalesce(view, objid)::int8
  from family, lateral (select classid, objid from pg_depend where refclassid = used_catalog and refobjid = family.oid offset 0) d,
    lateral (select (select ev_class from pg_rewrite where classid = tableoid and oid = objid and ev_type = '1')) r (view)
  where classid = any ('{pg_class, pg_constraint, pg_trigger, pg_rewrite, pg_policy, pg_statistic_ext}'::regclass[]);
end $$;

-- GRANT does not tell its objects.
create function cairn.ddl_granted(newest xid) returns table (catalog text, id int8) language plpgsql set enable_seqscan = on as $$
begin
  return query select g.catalog, g.id from (
    select 'pg_class', oid::int8, xmin from pg_class where relacl is not null and age(xmin) <= (select age(pg_current_xact_id()::xid))
    union all select 'pg_attribute', attrelid::int8 << 16 | attnum, xmin from pg_attribute
      where attnum > 0 and age(xmin) <= (select age(pg_current_xact_id()::xid)) and cairn.ddl_may_say('\(|revoke|owned')
    union all select 'pg_proc', oid::int8, xmin from pg_proc where proacl is not null and age(xmin) <= (select age(pg_current_xact_id()::xid))
    union all select 'pg_type', oid::int8, xmin from pg_type where typacl is not null and age(xmin) <= (select age(pg_current_xact_id()::xid))
    union all select 'pg_namespace', oid::int8, xmin from pg_namespace where age(xmin) <= (select age(pg_current_xact_id()::xid))
    union all select 'pg_default_acl', oid::int8, xmin from pg_default_acl where age(xmin) <= (select age(pg_current_xact_id()::xid))) g (catalog, id, written)
  where cairn.ddl_is_own(written, newest);
end $$;

revoke all on all functions in schema cairn from public;
