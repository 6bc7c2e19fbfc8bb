{{ config(materialized='incremental', tags=['daily']) }}
select day, sum(amount) as total from {{ ref('converted') }}
where day = '{{ var("day", "") }}' group by day
