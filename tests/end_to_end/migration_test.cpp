#include "migration.h"

namespace cairn::test {

TEST_CASE("a database with one of everything is migrated in five commands, and rolled back") {
  const bool managed = GENERATE(false, true);
  CAPTURE(managed);
  migrate_and_return({R"(
      set role owner;
      create extension citext; create schema "Back Office"; grant usage on schema "Back Office" to app;
      alter default privileges in schema "Back Office" grant select on tables to app;
      create type state as enum ('new', 'paid'); create domain cents as int8 check (value >= 0);
      create table customer (id int generated always as identity primary key, email citext unique, tags text[]);
      create table purchase (id bigserial, customer int references customer, day date default current_date, state state,
                             total cents, doubled int8 generated always as (total * 2) stored, primary key (id, day))
        partition by range (day);
      create table old_purchase partition of purchase for values from (minvalue) to ('2020-01-01');
      create table new_purchase partition of purchase default;
      create index on purchase (customer) where state = 'new'; create statistics purchase_both on customer, total from purchase;
      create table audit (what text, at timestamptz default now()); create table old_audit (why text) inherits (audit);
      create function note() returns trigger language plpgsql as $$begin insert into public.audit values (tg_op); return new; end$$;
      create trigger note after insert or update on customer for each row execute function note();
      create table "Back Office"."Room; 1" (during tsrange, exclude using gist (during with &&));
      alter table "Back Office"."Room; 1" enable row level security; create policy mine on "Back Office"."Room; 1" to app using (true);
      create view big_spender as select customer, sum(total) from purchase group by 1;
      create view relies_on_key as select id, email from customer group by id;
      create materialized view on_that as select * from relies_on_key;
      revoke usage on schema public from public; grant usage on schema public to app; comment on schema public is 'ours';
      create materialized view ranking as select * from big_spender; create unique index on ranking (customer);
      comment on table customer is 'It''s a comment'; comment on index customer_email_key is 'another';
      insert into customer (email, tags) select g || '@Example.org', array['a', null] from generate_series(1, 500) g;
      insert into purchase (customer, day, state, total) select 1 + g % 500, date '2019-06-01' + g % 400, 'new', g from generate_series(1, 5000) g;
      insert into old_audit values ('x', '-infinity', 'y');
      alter table old_audit add check (why <> 'y') not valid)",
                      R"(update customer set tags = tags || 'b'::text where id = 1 + (select (random() * 499)::int);
                         insert into purchase (customer, state, total) values (7, 'paid', 100);
                         delete from only audit where ctid = (select min(ctid) from only audit))",
                      managed});
}

}  // namespace cairn::test
