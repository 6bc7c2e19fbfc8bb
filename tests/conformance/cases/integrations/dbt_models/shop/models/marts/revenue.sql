{{ config(tags=['hourly', 'not a tag']) }}
select sum(amount) as total from {{ ref('converted') }}
