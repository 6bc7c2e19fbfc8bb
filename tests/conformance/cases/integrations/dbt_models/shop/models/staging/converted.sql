{{ config(materialized='ephemeral') }}
select day, amount * rate as amount from {{ ref('staged_orders') }} join {{ ref('rates') }} using (code)
