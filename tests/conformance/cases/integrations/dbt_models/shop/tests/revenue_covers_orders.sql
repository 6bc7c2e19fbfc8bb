{{ config(meta={'dagster': {'ref': {'name': 'revenue'}}}) }}
select * from {{ ref('revenue') }}, {{ ref('staged_orders') }} where total < amount
